// Hands Python the records of ir/spec, so that it has no second table of dtypes, capabilities or packs' sizes.
#include "ir/spec/attention.hpp"
#include "ir/spec/cache.hpp"
#include "runtime/python/native/module.hpp"

#include <cstring>

namespace nkjit::python {
namespace {

nb::str text_of(std::string_view name) { return nb::str(name.data(), name.size()); }

nb::list list_dtypes() {
    nb::list records;
    for (spec::Dtype const *dtype : spec::kernel_dtypes) {
        nb::dict const results;
        for (std::size_t index = 0; index != spec::metric_names.size(); ++index)
            if (auto const metric = static_cast<spec::Metric>(index); spec::serves(metric, *dtype))
                results[text_of(spec::metric_names[index])] = text_of(spec::result_dtype(metric, *dtype).name);
        records.append(nb::make_tuple(text_of(dtype->name), dtype->code, dtype->bits, dtype->block,
                                      dtype->has_tensor_scale, results));
    }
    return records;
}

nb::dict list_results() {
    nb::dict codes;
    for (spec::Dtype const *dtype : {&spec::f64, &spec::f32, &spec::bf16, &spec::f16, &spec::i32, &spec::u32})
        codes[text_of(dtype->name)] = dtype->code;
    return codes;
}

nb::dict list_mixed() {
    nb::dict wider;
    for (spec::Dtype const *packed : spec::kernel_dtypes) {
        nb::list rows, queries;
        for (spec::Dtype const *other : spec::kernel_dtypes) {
            if (spec::is_mixed(*other, *packed)) rows.append(text_of(other->name));
            if (other != packed && spec::takes_queries(*other, *packed)) queries.append(text_of(other->name));
        }
        wider[text_of(packed->name)] = nb::make_tuple(rows, queries);
    }
    return wider;
}

nb::dict list_capabilities() {
    nb::dict masks;
    for (spec::Capability const &capability : spec::capabilities) masks[text_of(capability.name)] = capability.mask();
    for (spec::Capability const &capability : spec::gpu_capabilities)
        masks[text_of(capability.name)] = capability.mask();
    return masks;
}

template <typename Header>
Header header_of(nb::handle pack) {
    Header header;
    std::memcpy(&header, address_of(pack), sizeof header);
    return header;
}

/// A stored pack need not have today's layout, so its size comes from its header, which the library has accepted.
std::uint64_t stored_bytes(nb::handle pack) {
    auto const dots = header_of<spec::PackHeader>(pack);
    spec::Dtype const &dtype = *spec::dtype_with_code(dots.dtype);
    if (dots.magic == spec::pack_magic)
        return spec::pack_bytes(dots.layout, dtype, dots.columns, dots.depth).value_or(0);
    auto const cache = header_of<spec::CacheHeader>(pack);
    std::uint64_t const page_bytes = spec::PageForm<std::uint64_t>(dtype, cache.depth).bytes();
    return cache.pages_offset + cache.heads * cache.page_count * page_bytes;
}

} // namespace

void define_records(nb::module_ &module) {
    module.attr("dtypes") = list_dtypes();
    module.attr("results") = list_results();
    module.attr("mixed") = list_mixed();
    module.attr("capabilities") = list_capabilities();
    module.def("stored_bytes", stored_bytes);
}

} // namespace nkjit::python
