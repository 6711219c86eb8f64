#include "runtime/gpu_dots.hpp"

#include "runtime/devices/gpu.hpp"

namespace nkjit::gpu_dots {
namespace {

constexpr std::uint64_t header_bytes = sizeof(spec::PackHeader);

struct Names {
    char const *pointer, *stride;
};

void check_multiple(char const *name, Piece const &shown, std::uint64_t value, std::uint64_t unit) {
    if (value % unit != 0)
        gpu::refuse(nk_misaligned_k, name, " is ", shown, ", but on a GPU must be a multiple of ", unit, " bytes");
}

/// Moves `words` to the device's addresses. Only `region` of the operand is touched, so only that must be there.
void translate(gpu::Stream &stream, gpu::Region region, spec::OperandWords &words) {
    words.address += stream.device_address(region) - region.pointer;
}

void translate_input(gpu::Stream &stream, Names names, std::uint64_t row_bytes, spec::OperandWords &words) {
    if (row_bytes == 0) return;
    check_multiple(names.pointer, in_hex(words.address), words.address, spec::gpu_piece_bytes);
    if (words.rows > 1) check_multiple(names.stride, words.stride, words.stride, spec::gpu_piece_bytes);
    translate(stream, {names.pointer, words.address, (words.rows - 1) * words.stride + row_bytes}, words);
}

void translate_output(gpu::Stream &stream, Names names, spec::Dtype const &dtype, spec::ProductArguments &arguments) {
    spec::OperandWords &words = arguments.c;
    std::uint64_t const first_column = words.address + dtype.bytes(arguments.columns_begin);
    check_multiple(names.pointer, in_hex(first_column), first_column, dtype.bytes());
    check_multiple(names.stride, words.stride, words.stride, dtype.bytes());
    std::uint64_t const bytes = (arguments.rows_end - arguments.rows_begin - 1) * words.stride +
                                dtype.bytes(arguments.columns_end - arguments.columns_begin);
    translate(stream, {names.pointer, first_column + arguments.rows_begin * words.stride, bytes}, words);
}

gpu::Region pack_region(std::uint64_t pointer, std::uint64_t bytes) {
    check_multiple("b_packed", in_hex(pointer), pointer, spec::gpu_piece_bytes);
    return {"b_packed", pointer, bytes};
}

/// Returns the whole pack, as the caller sees it.
gpu::Region translate_pack(gpu::Stream &stream, spec::PackLayout layout, spec::OperandWords &words) {
    std::uint64_t const panels = (words.rows + layout.panel_columns - 1) / layout.panel_columns;
    gpu::Region const region = pack_region(words.address - header_bytes, header_bytes + panels * words.stride);
    translate(stream, region, words);
    return region;
}

/// Calls `use` with the stream and the operands' dtype, if the stream's device can run `key`.
template <typename Use>
nk_status_t with_stream_for(spec::Key const &key, nk_stream_t handle, Use const &use) {
    return gpu::with_stream(nk_capability_t{1} << key.capability, handle, [&](gpu::Stream &stream) {
        spec::Dtype const &dtype = *spec::dtype_with_code(key.a_dtype);
        if (!stream.info().features.serves(dtype))
            gpu::refuse(nk_missing_kernel_k, "the call is for ", dtype.name, ", which is summed in ", dtype.sum->name,
                        ", but ", stream.info().name.c_str(), " has no ", dtype.sum->name);
        use(stream, dtype);
    });
}

} // namespace

nk_status_t pack(spec::Key const &key, spec::PackArguments arguments, spec::PackHeader const &header,
                 nk_stream_t stream) noexcept {
    return with_stream_for(key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        gpu::Region const whole = translate_pack(on, key.layout, arguments.pack);
        if (Window const columns{arguments.columns_begin, arguments.columns_end}; columns.size() != 0) {
            translate_input(on, {"b", "b_stride"}, dtype.bytes(arguments.depth), arguments.b);
            on.launch(key, std::as_bytes(std::span(&arguments, 1)), {{}, columns, arguments.depth});
        }
        if (arguments.columns_begin == 0) on.write_header(whole, header);
    });
}

nk_status_t multiply(spec::Key const &key, spec::ProductArguments arguments, nk_stream_t stream) noexcept {
    return with_stream_for(key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        if (key.verb == spec::Verb::dots_symmetric) {
            translate_input(on, {"vectors", "stride"}, dtype.bytes(arguments.depth), arguments.a);
            translate_output(on, {"result", "result_stride"}, *dtype.sum, arguments);
            arguments.b = arguments.a;
        } else {
            translate_input(on, {"a", "a_stride"}, dtype.bytes(arguments.depth), arguments.a);
            translate_pack(on, key.layout, arguments.b);
            translate_output(on, {"c", "c_stride"}, *dtype.sum, arguments);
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

} // namespace nkjit::gpu_dots
