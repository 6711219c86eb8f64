#include "runtime/fused/merge.hpp"

#include "ir/spec/search.hpp"
#include "runtime/os/float_mode.hpp"

#include <cmath>
#include <cstring>

namespace nkjit::fused {
namespace {

/// A result and its column. An f64 holds every result exactly.
struct Entry {
    double value;
    nk_i64_t index;
};

/// The places of all rows, which need not be aligned.
struct Side {
    spec::Dtype const &dtype;
    void const *indices, *values;
    nk_i64_t offset;

    template <typename Number>
    static Number read(void const *array, std::uint64_t place) {
        Number number{};
        std::memcpy(&number, static_cast<std::byte const *>(array) + place * sizeof(Number), sizeof(Number));
        return number;
    }

    double value(std::uint64_t place) const {
        if (dtype.is_float()) return dtype.bits == 64 ? read<double>(values, place) : read<float>(values, place);
        if (dtype.is_signed_integer()) return read<std::int32_t>(values, place);
        return read<std::uint32_t>(values, place);
    }

    Entry at(std::uint64_t place) const {
        auto const index = read<nk_i64_t>(indices, place);
        return {value(place), index < 0 ? -1 : index + offset};
    }
};

template <typename Number>
void write(void *array, std::uint64_t place, Number number) {
    std::memcpy(static_cast<std::byte *>(array) + place * sizeof(Number), &number, sizeof(Number));
}

void write_worst(void *values, std::uint64_t place, spec::Dtype const &dtype, bool prefers_largest) {
    double const infinity = prefers_largest ? -HUGE_VAL : HUGE_VAL;
    if (dtype == spec::f64)
        write(values, place, infinity);
    else if (dtype.is_float())
        write(values, place, static_cast<float>(infinity));
    else
        write(values, place, static_cast<std::uint32_t>(prefers_largest ? dtype.least_whole() : dtype.most_whole()));
}

bool beats(Entry const &entry, Entry const &other, bool prefers_largest) {
    if (entry.index < 0 || other.index < 0) return entry.index >= 0;
    if (entry.value == other.value) return entry.index < other.index;
    return (entry.value > other.value) == prefers_largest;
}

} // namespace

nk_status_t merge(spec::Metric metric, nk_dtype_t value_dtype, std::uint64_t rows, std::uint64_t k, nk_i64_t *indices,
                  void *values, nk_i64_t const *other_indices, void const *other_values, nk_i64_t offset) noexcept {
    spec::Dtype const *const dtype = spec::dtype_with_code(static_cast<std::uint32_t>(value_dtype));
    if (!dtype || (dtype->bits != 32 && *dtype != spec::f64))
        return fail(nk_missing_kernel_k, "value_dtype is ", nk_dtype_name(value_dtype),
                    ", but must be one that a search gives: f32, f64, i32 or u32");
    std::uint64_t places = 0;
    if (__builtin_mul_overflow(rows, k, &places) || places > spec::most_operand_bytes / sizeof(nk_i64_t))
        return fail(nk_unexpected_dimensions_k, "k is ", k, ", so the size of ", rows, " rows overflows");
    if (places == 0) return nk_success_k;
    NKJIT_TRY(check_not_null("indices", indices));
    NKJIT_TRY(check_not_null("values", values));
    NKJIT_TRY(check_not_null("other_indices", other_indices));
    NKJIT_TRY(check_not_null("other_values", other_values));
    for (std::uint64_t place = 0; place != places; ++place)
        if (offset < 0 || Side::read<nk_i64_t>(other_indices, place) > INT64_MAX - offset)
            return fail(nk_unexpected_dimensions_k, "offset must not be negative, nor make an index overflow");

    os::DefaultFloatMode const mode;
    Side const own{*dtype, indices, values, 0}, other{*dtype, other_indices, other_values, offset};
    bool const largest = spec::prefers_largest(metric);
    std::uint64_t const bytes = dtype->bytes();
    for (std::uint64_t first = 0; first != places; first += k) {
        // Once it is known how many each side gives, merging from the worst of them overwrites none that is needed.
        std::uint64_t kept = first, taken = first;
        for (std::uint64_t step = 0; step != k; ++step)
            ++(beats(other.at(taken), own.at(kept), largest) ? taken : kept);
        for (std::uint64_t place = first + k; taken != first;) {
            bool const is_own = kept != first && beats(other.at(taken - 1), own.at(kept - 1), largest);
            Side const &side = is_own ? own : other;
            std::uint64_t const from = --(is_own ? kept : taken);
            write(indices, --place, side.at(from).index);
            std::memmove(static_cast<std::byte *>(values) + place * bytes,
                         static_cast<std::byte const *>(side.values) + from * bytes, bytes);
        }
        // Places that no search has filled yet may hold any value.
        for (std::uint64_t place = first; place != first + k; ++place)
            if (own.at(place).index < 0) write_worst(values, place, *dtype, largest);
    }
    return nk_success_k;
}

} // namespace nkjit::fused
