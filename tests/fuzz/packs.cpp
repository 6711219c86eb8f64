// Stored packs. A pack that passes the checks in docs/packs.md must not lead a kernel astray. Kernels are not
// instrumented, so all that they are given ends at a page that faults.
#include "ir/spec/attention.hpp"
#include "runtime/cpu_kernels.hpp"
#include "tests/fuzz/readers.hpp"
#include "tests/support/buffer.hpp"

#include <numkong/jit.h>
#include <numkong/numkong.h>

#include <cstring>

namespace nkjit::fuzz {
namespace {

using test::Buffer;

/// Kernels run only on packs this small, and of one capability, so that few are compiled.
constexpr std::uint64_t most_bytes = 1 << 17;
constexpr spec::Capability const &runner = spec::capabilities.front();

/// As a file with these first bytes would be, if it had the size that its header asks for.
Buffer resized(std::string_view bytes, std::uint64_t size) {
    Buffer const buffer(1, size);
    bytes.copy(reinterpret_cast<char *>(buffer.data()), size);
    return buffer;
}

template <typename Header>
Header header_of(std::string_view bytes) {
    Header header;
    bytes.copy(reinterpret_cast<char *>(&header), sizeof(header));
    return header;
}

/// Null if the dtype lacks the verb.
template <typename Function>
Function find(nk_kernel_kind_t kind, std::uint32_t dtype, nk_capability_t capabilities) {
    nk_kernel_punned_t function = nullptr;
    nk_capability_t found = 0;
    (void)nk_find_kernel_punned(kind, static_cast<nk_dtype_t>(dtype), capabilities, &function, &found);
    return reinterpret_cast<Function>(function);
}

bool passes(nk_status_t status) { return status == nk_success_k || refused(nk_jit_last_error()); }

void serve_every_shape(spec::Key const &key) { require(prepare_on_cpu(key.generic(), true) == nk_success_k); }

/// Zeros, enough for any matrix here, in the form that calls take for the dtype.
void const *zeros_of(spec::Dtype const &dtype) {
    static std::array<nk_u8_t, most_bytes> const zeros{};
    static nk_nvfp4_cref_t const parts{zeros.data(), zeros.data(), nullptr};
    return dtype.block ? static_cast<void const *>(&parts) : zeros.data();
}

nk_f32_t *floats(Buffer const &buffer) { return reinterpret_cast<nk_f32_t *>(buffer.data()); }

/// One query for each segment and head.
bool attend(spec::Dtype const &dtype, spec::CacheHeader const &header, void const *pack) {
    std::uint64_t const tokens = header.segments, heads = header.heads, width = heads * header.depth;
    std::uint64_t const stride = dtype.bytes(width), float_stride = width * sizeof(nk_f32_t);
    if (float_stride > most_bytes || tokens * float_stride > most_bytes) return true;
    std::vector<nk_u32_t> offsets(tokens + 1);
    std::iota(offsets.begin(), offsets.end(), 0);
    Buffer const output(1, tokens * float_stride), log_sums(1, tokens * heads * sizeof(nk_f32_t));

    serve_every_shape(spec::attention_key(spec::Verb::attention_packed, dtype, runner));
    auto const forward = find<nk_attention_packed_punned_t>(nk_kernel_attention_packed_k, dtype.code, runner.mask());
    if (!passes(forward(heads, heads, header.depth, offsets.data(), tokens, 1, UINT32_MAX, UINT32_MAX, zeros_of(dtype),
                        stride, pack, floats(output), float_stride, floats(log_sums), 0, tokens * heads, nullptr, 0,
                        nullptr)))
        return false;

    nk_u32_t const *key_offsets = nullptr, *key_lengths = nullptr;
    require(nk_attention_packed_segments(pack, header.segments, &key_offsets, &key_lengths) == nk_success_k);
    std::uint64_t const key_bytes = key_offsets[header.segments] * float_stride;
    if (dtype != spec::bf16 || key_bytes > most_bytes) return true;
    Buffer const of_queries(1, output.size()), of_keys(1, key_bytes), of_values(1, key_bytes);
    serve_every_shape(spec::attention_key(spec::Verb::attention_packed_gradients, dtype, runner));
    return passes(nk_attention_packed_gradients_bf16_best(
        heads, heads, header.depth, offsets.data(), tokens, 1, UINT32_MAX, UINT32_MAX,
        static_cast<nk_bf16_t const *>(zeros_of(dtype)), stride, pack, floats(output), floats(output), float_stride,
        floats(log_sums), floats(of_queries), float_stride, floats(of_keys), floats(of_values), float_stride, 0,
        tokens * heads, nullptr, 0, runner.mask(), nullptr));
}

/// It is told the size, and so takes any bytes at all. Appends must then stay inside them.
void grow(spec::CacheHeader const &header, Buffer const &pack) {
    nk_jit_kv_cache_t *cache = nullptr;
    auto const code = static_cast<nk_dtype_t>(header.dtype);
    if (!passes(nk_jit_kv_cache_open(code, pack.data(), pack.size(), &cache, runner.mask(), nullptr))) return;
    spec::Dtype const &dtype = *spec::dtype_with_code(header.dtype);
    serve_every_shape(spec::attention_key(spec::Verb::attention_append, dtype, runner));
    std::uint64_t const stride = dtype.bytes(header.heads * header.depth);
    for (nk_size_t segment = 0, room = 0; segment != header.segments; ++segment) {
        require(nk_jit_kv_cache_room(cache, segment, &room) == nk_success_k);
        require(nk_jit_kv_cache_append(cache, segment, zeros_of(dtype), stride, zeros_of(dtype), stride,
                                       std::min(room, most_bytes / stride), nullptr) == nk_success_k);
        require(nk_jit_kv_cache_truncate(cache, segment, 0, nullptr) == nk_success_k);
    }
    require(nk_jit_kv_cache_close(cache) == nk_success_k);
}

} // namespace

bool read_pack(std::string_view bytes) {
    auto const header = header_of<spec::PackHeader>(bytes);
    auto const read_shape = find<nk_dots_packed_shape_punned_t>(nk_kernel_dots_packed_shape_k, header.dtype,
                                                                header.capability & nk_cap_cpus_k);
    nk_size_t columns = 0, depth = 0;
    if (!read_shape || !passes(read_shape(resized(bytes, sizeof(header)).data(), &columns, &depth, nullptr)))
        return false;
    require(columns == header.columns && depth == header.depth);

    spec::Dtype const &dtype = *spec::dtype_with_code(header.dtype);
    std::uint64_t const size = spec::pack_bytes(header.layout, dtype, columns, depth).value_or(0);
    require(size >= sizeof(header));
    if (size > most_bytes || header.capability != runner.mask()) return true;
    serve_every_shape(spec::generic_key(spec::Verb::dots_packed, dtype, runner, header.layout));
    Buffer const pack = resized(bytes, size), dots(1, dtype.sum->bytes(columns));
    auto const multiply = find<nk_dots_packed_punned_t>(nk_kernel_dots_packed_k, dtype.code, runner.mask());
    require(multiply(zeros_of(dtype), pack.data(), dots.data(), 1, columns, depth, dtype.bytes(depth), dots.size(),
                     nullptr, 0, nullptr) == nk_success_k);
    return true;
}

bool read_attention_pack(std::string_view bytes) {
    auto const header = header_of<spec::CacheHeader>(bytes);
    grow(header, resized(bytes, bytes.size()));
    auto const read_shape =
        find<nk_attention_packed_shape_punned_t>(nk_kernel_attention_packed_shape_k, header.dtype, runner.mask());
    nk_size_t heads = 0, depth = 0, segments = 0;
    if (!read_shape || !passes(read_shape(resized(bytes, sizeof(header)).data(), &heads, &depth, &segments, nullptr)))
        return false;
    require(heads == header.heads && depth == header.depth && segments == header.segments);

    spec::Dtype const &dtype = *spec::dtype_with_code(header.dtype);
    std::uint64_t const page_bytes = spec::PageForm<std::uint64_t>(dtype, depth).bytes();
    std::uint64_t const size = header.pages_offset + heads * header.page_count * page_bytes;
    if (size > most_bytes) return true;
    Buffer const pack = resized(bytes, size);
    bool const is_sound = attend(dtype, header, pack.data());
    grow(header, pack);
    return is_sound;
}

} // namespace nkjit::fuzz
