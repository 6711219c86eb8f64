// The host does not read offsets or headers here. What it cannot count, it bounds by the size of the allocation, and
// kernels keep within those bounds whatever the device's arrays hold.
#include "runtime/gpu_attention.hpp"

#include "runtime/attention/checks.hpp"
#include "runtime/devices/attention_launch.hpp"
#include "runtime/gpu_operands.hpp"

namespace nkjit::gpu_attention {
namespace {

using attention::unknown_rows;

constexpr std::uint64_t header_bytes = sizeof(spec::CacheHeader);

/// The scan that gives segments their pages has two levels, each of a bounded length.
constexpr std::uint64_t most_segments = std::uint64_t{1} << 23;

/// A rotation counts a row's channels in 32 signed bits.
constexpr std::uint64_t most_rope_channels = INT32_MAX;

/// Calls `use` with the stream and the dtype of the matrices, which in the forward pass are the queries.
template <typename Use>
nk_status_t with_stream_for(spec::Key const &key, nk_stream_t handle, Use const &use) {
    return gpu::with_stream(nk_capability_t{1} << key.capability, handle,
                            [&](gpu::Stream &stream) { use(stream, *spec::dtype_with_code(key.a_dtype)); });
}

gpu::Region pack_region(std::uint64_t pointer, std::uint64_t bytes) {
    gpu::require_multiple(attention::pack_name, in_hex(pointer), pointer, spec::gpu_piece_bytes);
    return {attention::pack_name, pointer, bytes};
}

/// Its rows become the bytes up to the end of its allocation.
void translate_pack(gpu::Stream &stream, std::uint64_t least_bytes, spec::OperandWords &words) {
    gpu::Region const region = pack_region(words.address, least_bytes);
    words.rows = stream.bytes_left(region);
    gpu::translate(stream, region, words);
}

void write_patch(gpu::Stream &stream, Pack const &pack, Patch const &patch) {
    stream.device_address(pack_region(pack.pointer, pack.bytes)); // Refuses unless the whole pack is there.
    stream.write({attention::pack_name, pack.pointer + patch.offset, patch.bytes.size()}, patch.bytes);
}

/// How many rows fit between `first_row` and the end of its allocation. A batch with no keys needs none.
std::uint64_t rows_left(gpu::Stream &stream, gpu::Region first_row, std::uint64_t stride) {
    std::uint64_t const bytes = stream.bytes_left({first_row.name, first_row.pointer, 0});
    return bytes < first_row.bytes ? 0 : std::min<std::uint64_t>((bytes - first_row.bytes) / stride + 1, UINT32_MAX);
}

/// For a matrix that kernels take a number at a time, and touch only `rows` of.
void translate_numbers(gpu::Stream &stream, gpu::OperandNames names, spec::Dtype const &dtype, std::uint64_t columns,
                       Window rows, spec::OperandWords &words) {
    if (rows.size() == 0) words = {};
    if (words.address == 0) return;
    gpu::require_multiple(names.pointer, in_hex(words.address), words.address, dtype.bytes());
    gpu::require_multiple(names.stride, words.stride, words.stride, dtype.bytes());
    std::uint64_t const bytes = (rows.size() - 1) * words.stride + dtype.bytes(columns);
    gpu::translate(stream, {names.pointer, words.address + rows.begin * words.stride, bytes}, words);
}

/// The same, for all of its rows, or as many as fit if they are unknown.
void translate_numbers(gpu::Stream &stream, gpu::OperandNames names, spec::Dtype const &dtype, std::uint64_t columns,
                       spec::OperandWords &words) {
    if (words.rows == unknown_rows)
        words.rows = rows_left(stream, {names.pointer, words.address, dtype.bytes(columns)}, words.stride);
    translate_numbers(stream, names, dtype, columns, {0, words.rows}, words);
}

void translate_array(gpu::Stream &stream, char const *name, spec::OperandWords &words) {
    translate_numbers(stream, {name, name}, spec::u32, 1, words);
}

/// For queries, keys or values.
void translate_tokens(gpu::Stream &stream, gpu::OperandNames names, spec::Dtype const &dtype, std::uint64_t columns,
                      spec::OperandWords &words) {
    if (words.rows == unknown_rows) {
        words.rows = rows_left(stream, {names.pointer, words.address, dtype.bytes(columns)}, words.stride);
        if (dtype.block) {
            std::string const scales = std::string(names.pointer) + "->scales";
            words.rows = std::min(words.rows, rows_left(stream, {scales.c_str(), words.scales, columns / dtype.block},
                                                        words.stride / dtype.bytes(dtype.block)));
        }
    }
    if (words.rows == 0)
        words = {};
    else
        gpu::translate_rows(stream, names, dtype, columns, words);
}

template <typename Arguments>
void translate_keys_and_values(gpu::Stream &stream, spec::Dtype const &dtype, Arguments &arguments) {
    translate_tokens(stream, {"keys", "key_stride"}, dtype, arguments.heads * arguments.depth, arguments.keys);
    translate_tokens(stream, {"values", "value_stride"}, dtype, arguments.heads * arguments.depth, arguments.values);
}

void translate_batch(gpu::Stream &stream, spec::Dtype const &dtype, spec::BatchArguments &batch) {
    translate_tokens(stream, {"queries", "query_stride"}, dtype, batch.heads * batch.depth, batch.queries);
    translate_pack(stream, header_bytes, batch.cache);
    spec::OperandWords &offsets = batch.query_offsets;
    offsets.rows = stream.bytes_left({"query_offsets", offsets.address, offsets.stride}) / offsets.stride;
    translate_array(stream, "query_offsets", offsets);
}

} // namespace

nk_status_t pack(spec::Key const &key, spec::CachePackArguments arguments, std::uint64_t least_bytes,
                 nk_stream_t stream) noexcept {
    if (arguments.segments > most_segments)
        return fail(nk_unexpected_dimensions_k, "segment_count is ", arguments.segments,
                    ", but on a GPU may be at most ", most_segments);
    return with_stream_for(key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        translate_keys_and_values(on, dtype, arguments);
        translate_pack(on, least_bytes, arguments.cache);
        translate_array(on, "key_offsets", arguments.key_offsets);
        translate_array(on, "key_lengths", arguments.key_lengths);

        std::uint64_t const page_bytes = spec::PageForm<std::uint64_t>(dtype, arguments.depth).bytes();
        std::uint64_t const tokens = std::min(arguments.keys.rows, arguments.values.rows);
        std::uint64_t pages =
            std::min(arguments.cache.rows / arguments.heads / page_bytes, spec::most_pages(tokens, arguments.segments));
        // That may be far too many. Where the multiprocessors are known, workgroups share out the pages.
        if (on.info().multiprocessors != 0)
            pages = std::min(pages, std::uint64_t{16} * on.info().multiprocessors / arguments.heads + 1);
        constexpr std::uint64_t spans = 3; // Two for the scan, and one to fill the pages.
        on.launch(key, std::as_bytes(std::span(&arguments, 1)),
                  {{0, arguments.heads}, {0, std::max(pages, arguments.segments + 2)}, spans});
    });
}

nk_status_t forward(spec::Key const &key, spec::AttentionArguments arguments, Workspace workspace,
                    nk_stream_t stream) noexcept {
    return with_stream_for(key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        spec::BatchArguments &batch = arguments.batch;
        Window const tasks{batch.tasks_begin, batch.tasks_end};
        Window const tokens{tasks.begin / batch.heads, (tasks.end - 1) / batch.heads + 1};
        translate_batch(on, dtype, batch);
        translate_numbers(on, {"output", "output_stride"}, spec::f32, batch.heads * batch.depth, tokens,
                          arguments.output);
        translate_numbers(on, {"log_sum_exp", "log_sum_exp"}, spec::f32, 1, tasks, arguments.log_sum_exp);
        gpu::Scratch scratch;
        if (workspace.is_given())
            scratch = {on.device_address({"workspace", address_of(workspace.data), workspace.bytes}), workspace.bytes};
        gpu::launch_attention(on, key, arguments, scratch);
    });
}

nk_status_t gradients(spec::Key const &key, spec::GradientArguments arguments, nk_stream_t stream) noexcept {
    return with_stream_for(key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        spec::BatchArguments &batch = arguments.batch;
        translate_batch(on, dtype, batch);
        translate_array(on, "log_sum_exp", arguments.log_sum_exp);
        auto const translate = [&](gpu::OperandNames names, std::uint64_t heads, spec::OperandWords &words) {
            translate_numbers(on, names, spec::f32, heads * batch.depth, words);
        };
        translate({"output", "output_stride"}, batch.heads, arguments.output);
        translate({"output_gradient", "output_stride"}, batch.heads, arguments.output_gradient);
        translate({"query_gradient", "query_gradient_stride"}, batch.heads, arguments.query_gradient);
        translate({"key_gradient", "key_value_gradient_stride"}, batch.key_heads, arguments.key_gradient);
        translate({"value_gradient", "key_value_gradient_stride"}, batch.key_heads, arguments.value_gradient);
        arguments.key_gradient.rows = std::min(arguments.key_gradient.rows, arguments.value_gradient.rows);
        gpu::launch_attention(on, key, arguments);
    });
}

nk_status_t rope(spec::Key const &key, spec::RopeArguments arguments, nk_stream_t stream) noexcept {
    std::uint64_t const channels = arguments.heads * arguments.depth;
    if (channels > most_rope_channels)
        return fail(nk_unexpected_dimensions_k, "head_count x depth is ", channels, ", but on a GPU may be at most ",
                    most_rope_channels);
    return with_stream_for(key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        translate_numbers(on, {"x", "x_stride"}, dtype, channels, arguments.x);
        translate_numbers(on, {"y", "y_stride"}, dtype, channels, arguments.y);
        translate_numbers(on, {"cos", "cos"}, spec::f32, arguments.depth / 2, arguments.cos);
        translate_numbers(on, {"sin", "sin"}, spec::f32, arguments.depth / 2, arguments.sin);
        on.launch(key, std::as_bytes(std::span(&arguments, 1)),
                  {{arguments.tokens_begin, arguments.tokens_end}, {0, channels / 2}, 1});
    });
}

nk_status_t read(Pack const &pack, std::span<std::byte> bytes, nk_stream_t stream) noexcept {
    return gpu::with_stream(pack.capability, stream,
                            [&](gpu::Stream &on) { on.read(pack_region(pack.pointer, pack.bytes), bytes); });
}

nk_status_t write(Pack const &pack, Patch const &patch, nk_stream_t stream) noexcept {
    return gpu::with_stream(pack.capability, stream, [&](gpu::Stream &on) { write_patch(on, pack, patch); });
}

nk_status_t append(spec::Key const &key, spec::CacheAppendArguments arguments, Pack const &pack, Patch const &table,
                   nk_stream_t stream) noexcept {
    return with_stream_for(key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        translate_keys_and_values(on, dtype, arguments);
        translate_pack(on, pack.bytes, arguments.cache);
        write_patch(on, pack, table);
        on.launch(key, std::as_bytes(std::span(&arguments, 1)),
                  {{0, arguments.heads}, {arguments.keys_begin, arguments.keys_end}, 1});
    });
}

} // namespace nkjit::gpu_attention
