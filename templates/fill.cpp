// Copies keys and values into a cache: all the segments of a new one, or some more keys of one segment.
#include "templates/kernel_builder.hpp"
#include "templates/templates.hpp"

namespace nkjit::templates {

void build_fill(mlir::ModuleOp module, spec::Key const &key) {
    spec::Dtype const &dtype = *spec::dtype_with_code(key.b_dtype);

    KernelBuilder kernel(module, key);
    auto const keys = kernel.matrix("keys", dtype);
    auto const values = kernel.matrix("values", dtype);
    auto const cache = kernel.cache("cache", dtype);
    mlir::Value rows, depth;
    if (key.verb == spec::Verb::attention_pack) {
        auto const key_offsets = kernel.matrix("key_offsets", spec::u32);
        auto const key_lengths = kernel.matrix("key_lengths", spec::u32);
        auto const segments = kernel.number("segments");
        auto const heads = kernel.number("heads");
        auto const tasks = kernel.window("tasks");
        depth = kernel.extent("depth", key.depth);
        rows = kernel.open<tile::PackSegmentsOp>({"rows"}, cache, key_offsets, key_lengths, segments, heads, tasks)[0];
    } else {
        auto const segment = kernel.number("segment");
        auto const heads = kernel.number("heads");
        auto const positions = kernel.window("positions");
        depth = kernel.extent("depth", key.depth);
        rows = kernel.open<tile::ExtendSegmentOp>({"rows"}, cache, segment, heads, positions)[0];
    }
    kernel.make<tile::StoreCachedOp>("", tile::Plane::keys, kernel.load(keys, rows, depth), cache, rows, depth);
    kernel.make<tile::StoreCachedOp>("", tile::Plane::values, kernel.load(values, rows, depth), cache, rows, depth);
}

} // namespace nkjit::templates
