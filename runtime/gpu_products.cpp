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

void translate_array(gpu::Stream &stream, char const *name, spec::Dtype const &dtype, std::uint64_t count,
                     std::uint64_t &address) {
    if (address == 0 || count == 0) return;
    gpu::require_multiple(name, in_hex(address), address, dtype.bytes());
    address = stream.device_address({name, address, dtype.bytes(count)});
}

gpu::Extent extent_of(spec::ProductArguments const &arguments) {
    return {
        {arguments.rows_begin, arguments.rows_end}, {arguments.columns_begin, arguments.columns_end}, arguments.depth};
}

/// All the spans of a search are one launch, so that its candidates can stay in the carry.
gpu::Plan plan_search(spec::Key const &key, spec::SearchArguments const &arguments, spec::Launch const &launch) {
    auto const count = [](std::uint64_t number) { return static_cast<std::int64_t>(number); };
    gpu::Extent extent = extent_of(arguments.product);
    std::uint64_t const columns = extent.columns.size();
    // A window may start at the last column of a tile.
    extent.columns = {0, std::clamp<std::uint64_t>(columns, 1, spec::gpu_search_columns) + launch.tile_columns - 1};
    gpu::Plan plan = gpu::plan_of(launch, extent);
    spec::SearchSpans const spans(*spec::capability_with_bit(key.capability), *spec::dtype_with_code(key.result_dtype),
                                  count(extent.rows.size()), count(columns), count(arguments.places),
                                  count(plan.grid.spans));
    plan.grid.spans = spans.first_sort() + spans.clears;
    plan.carry_bytes += spans.carry_bytes;
    return plan;
}

void search(gpu::Stream &stream, fused::Call &call) {
    spec::SearchArguments &arguments = call.arguments;
    spec::ProductArguments &product = arguments.product;
    std::uint64_t const rows = product.rows_end, places = rows * arguments.places;
    translate_array(stream, "indices", spec::i64, places, arguments.indices.address);
    translate_array(stream, "values", *spec::dtype_with_code(call.key.result_dtype), places, product.c.address);
    translate_array(stream, "counts", spec::u64, rows, arguments.counts.address);
    translate_array(stream, "allowed", spec::u1, product.columns_end, arguments.allowed.address);

    // Equal blocks of rows stay in the call's class.
    std::uint64_t const blocks = (rows - 1) / spec::gpu_search_rows + 1;
    for (std::uint64_t block = 0; block != blocks; ++block) {
        product.rows_end = product.rows_begin + rows / blocks + (block < rows % blocks ? 1 : 0);
        fused::Call::Words words{};
        stream.launch_planned(call.key, call.lay_out(words),
                              [&](spec::Launch const &launch) { return plan_search(call.key, arguments, launch); });
        product.rows_begin = product.rows_end;
    }
}

/// Calls `use` with the stream and the rows' dtype, if the stream's device can run `key`.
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
        on.launch(key, std::as_bytes(std::span(&arguments, 1)), extent_of(arguments));
    });
}

nk_status_t run_fused(fused::Call call, nk_stream_t stream) noexcept {
    return with_stream_for(call.key, stream, [&](gpu::Stream &on, spec::Dtype const &dtype) {
        spec::ProductArguments &product = call.arguments.product;
        gpu::translate_rows(on, {"a", "a_stride"}, dtype, product.depth, product.a);
        translate_pack(on, call.key.layout, product.b);
        for (std::size_t vector = 0; call.epilogue && vector != call.epilogue->names.size(); ++vector)
            translate_array(on, call.epilogue->names[vector].c_str(), spec::f32,
                            vector < call.epilogue->column_vectors ? product.columns_end : product.rows_end,
                            call.vectors[vector]);
        if (spec::is_search(call.key.verb)) {
            search(on, call);
            return;
        }
        translate_output(on, {"c", "c_stride"}, *spec::dtype_with_code(call.key.result_dtype), product);
        fused::Call::Words words{};
        on.launch(call.key, call.lay_out(words), extent_of(product));
    });
}

nk_status_t read_header(void const *b_packed, nk_capability_t capability, nk_stream_t stream,
                        spec::PackHeader &header) noexcept {
    return gpu::with_stream(capability, stream, [&](gpu::Stream &on) {
        header = on.read_header(pack_region(address_of(b_packed), header_bytes));
    });
}

} // namespace nkjit::gpu_products
