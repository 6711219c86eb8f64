// How a call reports: a status, a value with its status, and a sentence that says what went wrong.
#pragma once

#if __cplusplus < 202002L
#error "The C++ interface of numkong-jit needs C++20: compile with -std=c++20, or include numkong/numkong.h"
#endif

#include "numkong/jit.h"

#include <cstddef>

namespace ashvardanian::numkong {

enum class [[nodiscard]] status_t : int {
    success_k = nk_success_k,
    bad_alloc_k = nk_bad_alloc_k,
    unexpected_dimensions_k = nk_unexpected_dimensions_k,
    missing_gpu_k = nk_missing_gpu_k,
    device_code_mismatch_k = nk_device_code_mismatch_k,
    device_memory_mismatch_k = nk_device_memory_mismatch_k,
    missing_kernel_k = nk_missing_kernel_k,
    misaligned_k = nk_misaligned_k,
    pack_mismatch_k = nk_pack_mismatch_k,
    missing_library_k = nk_missing_library_k,
};

constexpr bool succeeded(status_t status) noexcept { return status == status_t::success_k; }
constexpr bool failed(status_t status) noexcept { return status != status_t::success_k; }
inline char const *status_name(status_t status) noexcept { return nk_status_name(static_cast<nk_status_t>(status)); }

/// For `auto [value, status] = ...`. After a failure the value is an empty one.
template <typename Value>
struct [[nodiscard]] expected {
    Value value{};
    status_t status = status_t::success_k;

    constexpr explicit operator bool() const noexcept { return succeeded(status); }
};

namespace detail {

/// Cuts what does not fit, so that it never allocates.
struct sentence_t {
    char text[256]{};
    std::size_t length = 0;

    void add(char letter) noexcept {
        if (length + 1 != sizeof(text)) text[length++] = letter;
    }
    void add(char const *words) noexcept {
        for (; *words; ++words) add(*words);
    }
    void add(std::size_t number) noexcept {
        if (number >= 10) add(number / 10);
        add(static_cast<char>('0' + number % 10));
    }
    template <typename Described>
        requires requires(Described const &subject, sentence_t &sentence) { subject.describe(sentence); }
    void add(Described const &subject) noexcept {
        subject.describe(*this);
    }
};

/// Empty if the latest failure was the library's. It is exported so that all of a program's shared objects have one.
[[gnu::visibility("default")]] inline thread_local constinit sentence_t refusal;

/// Lets a function that returns either a status or an `expected` fail in the same words.
struct failure_t {
    status_t status;

    operator status_t() const noexcept { return status; }
    template <typename Value>
    operator expected<Value>() const noexcept {
        return {Value{}, status};
    }
};

template <typename... Pieces>
[[gnu::cold]] failure_t fail(status_t status, Pieces const &...pieces) noexcept {
    refusal = {};
    (refusal.add(pieces), ...);
    return {status};
}

template <typename... Pieces>
failure_t refuse_shape(Pieces const &...pieces) noexcept {
    return fail(status_t::unexpected_dimensions_k, pieces...);
}

/// Every status of the C interface comes through here.
inline status_t from_c(nk_status_t status) noexcept {
    if (status != nk_success_k) refusal.length = 0;
    return static_cast<status_t>(status);
}

/// Calls a C function whose last parameter receives a count.
template <typename Query, typename... Arguments>
expected<std::size_t> ask_count(Query query, Arguments... arguments) noexcept {
    nk_size_t count = 0;
    status_t const status = from_c(query(arguments..., &count));
    return {count, status};
}

} // namespace detail

/// Why this thread's latest failed C++ call failed. nk_jit_last_error() misses the calls that never reached the
/// library.
inline char const *last_error() noexcept { return detail::refusal.length ? detail::refusal.text : nk_jit_last_error(); }

} // namespace ashvardanian::numkong

/// For these headers only: leaves the function if `call` gives a failure.
#define NUMKONG_DETAIL_TRY(call)                                                                                       \
    do {                                                                                                               \
        if (status_t const tried = (call); failed(tried)) return detail::failure_t{tried};                             \
    } while (false)
