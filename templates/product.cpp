// C = metric(A x B^T). A symmetric product is the same, with B read from a plain matrix and the grid under a band. A
// search is the same too, but keeps only the best of C.
#include "ir/spec/formula.hpp"
#include "ir/spec/search.hpp"
#include "ir/spec/tensor.hpp"
#include "templates/expression.hpp"
#include "templates/metrics.hpp"
#include "templates/templates.hpp"

namespace nkjit::templates {
namespace {

/// A tensor scale as two factors of about the same size, the first a power of two.
struct Factors {
    Tile power, rest;

    static Factors of(Tile scale) {
        constexpr double exponent_field = 0x7F800000, half_bias = 0x1FC00000;
        Tile const power = (((scale.bits_as(spec::i32) & exponent_field) >> 1) + half_bias) & exponent_field;
        return {power.bits_as(spec::f32), scale / power.bits_as(spec::f32)};
    }

    Factors broadcast(tile::Axis axis) const { return {power.broadcast(axis), rest.broadcast(axis)}; }
};

/// Both steps go the same way, so nothing overflows or vanishes unless the result does.
Tile scaled(Tile sums, Factors const &a, Factors const &b) { return sums * (a.power * b.rest) * (a.rest * b.power); }

/// The parameters that spec::SearchArguments adds to a product's, in their order.
struct Search {
    KernelBuilder &kernel;
    spec::Dtype const &result;

    mlir::Value indices = kernel.matrix("indices", spec::i64);
    mlir::Value allowed = kernel.matrix("allowed", spec::u1);
    mlir::Value counts = kernel.matrix("counts", spec::u64);
    mlir::Value places = kernel.number("places");
    mlir::Value limit = kernel.number("limit", result);

    void keep_best(spec::Metric metric, Tile cells, mlir::Value values) const {
        tile::Best const best = spec::prefers_largest(metric) ? tile::Best::largest : tile::Best::least;
        kernel.make<tile::KeepBestOp>("", best, cells, values, indices, places, allowed, counts, limit);
    }
};

/// Adds the parameters of the program's vectors and numbers, and gives what it makes of the cells.
Tile apply_epilogue(KernelBuilder &kernel, spec::Program const &program, Tile cells, mlir::ValueRange tile) {
    Tiles values{cells};
    auto const leaf = [&](spec::Operation operation) {
        std::string const name = "x" + std::to_string(values.size());
        if (operation == spec::Operation::number) return cells.like(kernel.number(name, spec::f32));
        bool const is_by_row = operation == spec::Operation::repeated;
        Tile const each = kernel.arithmetic(kernel.load_each(kernel.matrix(name, spec::f32), tile[is_by_row ? 0 : 1]));
        return is_by_row ? by_row(each) : by_column(each);
    };
    for (spec::Node const &node : llvm::drop_begin(program.nodes))
        values.push_back(spec::operand_count(node.operation) ? evaluate(node, values) : leaf(node.operation));
    return values.back();
}

} // namespace

void build_product(mlir::ModuleOp module, spec::Key const &key) {
    auto const [form, metric] = spec::record_of(key.verb);
    bool const symmetric = form == spec::Form::symmetric;
    spec::Formula const formula = spec::Formula::of(key);
    spec::Dtype const &b_dtype = *formula.b, &sum = *formula.sum, &result = *formula.result;

    KernelBuilder kernel(module, key);
    auto const a = kernel.matrix("a", *formula.a);
    auto const b = symmetric ? kernel.matrix("b", b_dtype) : kernel.pack("b", b_dtype, key.layout);
    auto const c = kernel.matrix("c", result);
    auto const rows = kernel.window("rows", spec::row_classes[key.row_class]);
    auto const columns = kernel.window("columns", spec::column_classes[key.column_class]);
    auto const depth = kernel.extent("depth", key.depth);
    auto const search = spec::is_search(key.verb) ? std::optional(Search{kernel, result}) : std::nullopt;

    auto const tile = symmetric ? kernel.grid({rows, columns}, kernel.upper_band()) : kernel.grid({rows, columns});
    auto const a_values = kernel.decode(kernel.load(a, tile[0], depth), sum);
    auto const b_values = kernel.decode(kernel.load(b, tile[1], depth), sum);
    Tile cells = kernel.arithmetic(kernel.dot(a_values, b_values, "dots", /*is_plain=*/form == spec::Form::matmul));

    std::optional<Factors> a_scale;
    std::optional<Factors> b_scale;
    if (formula.a->has_tensor_scale) a_scale = Factors::of(kernel.arithmetic(kernel.tensor_scale(a, tile[0])));
    if (b_dtype.has_tensor_scale) {
        Tile const scales = kernel.arithmetic(kernel.tensor_scale(b, tile[1]));
        b_scale = Factors::of(scales);
        cells = a_scale ? scaled(cells, a_scale->broadcast(tile::Axis::rows), b_scale->broadcast(tile::Axis::columns))
                        : cells * by_column(scales);
    }
    if (metric != spec::Metric::dots) {
        auto const squares = [&](mlir::Value values, std::optional<Factors> const &scale) {
            Tile const sums = kernel.arithmetic(kernel.reduce(tile::Reduction::squares, values));
            return scale ? scaled(sums, *scale, *scale) : sums;
        };
        Tile const p = squares(a_values, a_scale);
        cells = distances(metric, cells, p, squares(b_values, b_scale), sum);
        // Rounding, or a NaN, would leave a row at some distance from itself.
        if (symmetric && b_dtype != spec::u1) {
            Tile const row = by_row(kernel.arithmetic(kernel.indices(tile[0])));
            Tile const on_diagonal = equal(row, by_column(kernel.arithmetic(kernel.indices(tile[1]))));
            cells = select(on_diagonal, cells.like(0), cells);
        }
    }

    auto const epilogue = spec::parse_program(key.program ? spec::text_of_program(key.program) : "");
    spec::Dtype const &measured = spec::Formula::of(key).measured();
    if (epilogue || result != measured) cells = cells.converted(measured, spec::f32).resized(spec::f32);
    if (epilogue) cells = apply_epilogue(kernel, *epilogue, cells, tile);
    if (search)
        search->keep_best(metric, cells, c);
    else
        kernel.store(result.bits < 32 ? kernel.encode(cells, result, nullptr, nullptr) : cells, c, tile[0], tile[1]);
}

} // namespace nkjit::templates
