#include "runtime/gpu_products.hpp"

#include "runtime/gpu_operands.hpp"

namespace nkjit::gpu_products {
namespace {

constexpr std::uint64_t header_bytes = sizeof(spec::PackHeader);

void translate_output(gpu::Stream &stream, gpu::OperandNames names, spec::Dtype const &dtype,
                      spec::ProductArguments &arguments) {
    spec::OperandWords &words = arguments.c;
    std::uint64_t const first_column = words.address + dtype.bytes(arguments.columns_begin);
    gpu::require_multiple(names.pointer, in_hex(first_column), first_column, dtype.bytes());
    gpu::require_multiple(names.stride, words.stride, words.stride, dtype.bytes());
    std::uint64_t const bytes = (arguments.rows_end - arguments.rows_begin - 1) * words.stride +
                                dtype.bytes(arguments.columns_end - arguments.columns_begin);
    gpu::translate(stream, {names.pointer, first_column + arguments.rows_begin * words.stride, bytes}, words);
}

gpu::Region pack_region(std::uint64_t pointer, std::uint64_t bytes) {
    gpu::require_multiple("b_packed", in_hex(pointer), pointer, spec::gpu_piece_bytes);
    return {"b_packed", pointer, bytes};
}

/// Returns the whole pack, as the caller sees it.
gpu::Region translate_pack(gpu::Stream &stream, spec::PackLayout layout, spec::OperandWords &words) {
    std::uint64_t const panels = (words.rows + layout.panel_columns - 1) / layout.panel_columns;
    gpu::Region const region = pack_region(words.address - header_bytes, header_bytes + panels * words.stride);
    gpu::translate(stream, region, words);
    return region;
}

/// Calls `use` with the stream and the operands' dtype, if the stream's device can run `key`.
template <typename Use>
nk_status_t with_stream_for(spec::Key const &key, nk_stream_t handle, Use const &use) {
    return gpu::with_stream(nk_capability_t{1} << key.capability, handle, [&](gpu::Stream &stream) {
        gpu::require_dtypes(stream, key);
        use(stream, *spec::dtype_with_code(key.a_dtype));
    });
}

} // namespace

nk_status_t pack(spec::Key const &key, spec::PackArguments arguments, spec::PackHeader const &header,
                 nk_stream_t stream) noexcept {
    return with_stream_for(key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        gpu::Region const whole = translate_pack(on, key.layout, arguments.pack);
        if (Window const columns{arguments.columns_begin, arguments.columns_end}; columns.size() != 0) {
            gpu::translate_rows(on, {"b", "b_stride"}, dtype, arguments.depth, arguments.b);
            on.launch(key, std::as_bytes(std::span(&arguments, 1)), {{}, columns, arguments.depth});
        }
        if (arguments.columns_begin == 0) on.write_header(whole, header);
    });
}

nk_status_t multiply(spec::Key const &key, spec::ProductArguments arguments, nk_stream_t stream) noexcept {
    return with_stream_for(key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        spec::Dtype const &result = *spec::dtype_with_code(key.result_dtype);
        if (spec::record_of(key.verb).form == spec::Form::symmetric) {
            gpu::translate_rows(on, {"vectors", "stride"}, dtype, arguments.depth, arguments.a);
            translate_output(on, {"result", "result_stride"}, result, arguments);
            arguments.b = arguments.a;
        } else {
            gpu::translate_rows(on, {"a", "a_stride"}, dtype, arguments.depth, arguments.a);
            translate_pack(on, key.layout, arguments.b);
            translate_output(on, {"c", "c_stride"}, result, arguments);
        }
        gpu::Extent const extent{{arguments.rows_begin, arguments.rows_end},
                                 {arguments.columns_begin, arguments.columns_end},
                                 arguments.depth};
        on.launch(key, std::as_bytes(std::span(&arguments, 1)), extent);
    });
}

nk_status_t read_header(void const *b_packed, nk_capability_t capability, nk_stream_t stream,
                        spec::PackHeader &header) noexcept {
    return gpu::with_stream(capability, stream, [&](gpu::Stream &on) {
        header = on.read_header(pack_region(address_of(b_packed), header_bytes));
    });
}

} // namespace nkjit::gpu_products
