#include "bench/onednn.hpp"

#include <oneapi/dnnl/dnnl.hpp>

#include <algorithm>
#include <optional>

namespace nkjit::bench {
namespace {

using dnnl::memory;
using Type = memory::data_type;
using Layout = memory::format_tag;

/// The types that oneDNN is given for one of our dtypes. An operand with a zero point has it added beforehand, outside
/// the timing, which changes its signedness; oneDNN takes it out again.
struct Form {
    spec::Dtype const *dtype;
    Type a, b, c;
    std::int32_t a_zero_point = 0, b_zero_point = 0;
};

// f32 is absent because oneDNN sums it in f32, and we in f64.
constexpr std::array forms{
    Form{&spec::bf16, Type::bf16, Type::bf16, Type::f32},
    Form{&spec::f16, Type::f16, Type::f16, Type::f32},
    Form{&spec::i8, Type::s8, Type::s8, Type::s32},
    Form{&spec::i8, Type::u8, Type::s8, Type::s32, 128, 0}, // The signs that x86's byte dot product takes.
    Form{&spec::u8, Type::u8, Type::u8, Type::s32},
    Form{&spec::u8, Type::u8, Type::s8, Type::s32, 0, -128},
};

/// oneDNN's objects do not keep their engine alive.
dnnl::engine const &cpu() {
    static dnnl::engine const engine(dnnl::engine::kind::cpu, 0);
    return engine;
}

measure::Buffer shifted(measure::Buffer const &codes, std::size_t bytes, std::int32_t zero_point) {
    if (zero_point == 0) return codes;
    measure::Buffer copy = measure::allocate(bytes);
    std::transform(codes.get(), codes.get() + bytes, copy.get(), [](std::byte code) { return code ^ std::byte{0x80}; });
    return copy;
}

/// A primitive with all of its arguments bound, so that a call does nothing but run it.
class Product {
  public:
    Product(measure::Problem const &problem, Form const &form, dnnl::matmul::primitive_desc const &plan)
        : stream_(cpu()), matmul_(plan) {
        measure::Shape const shape = problem.shape;
        bind(DNNL_ARG_SRC, plan.src_desc(), shifted(problem.a.codes, shape.rows * problem.a.stride, form.a_zero_point));
        bind(DNNL_ARG_DST, plan.dst_desc(), problem.c);
        bind(DNNL_ARG_SCRATCHPAD, plan.scratchpad_desc(), measure::allocate(plan.scratchpad_desc().get_size()));
        bind_zero_point(DNNL_ARG_SRC, form.a_zero_point);
        bind_zero_point(DNNL_ARG_WEIGHTS, form.b_zero_point);

        measure::Buffer const b = shifted(problem.b.codes, shape.columns * problem.b.stride, form.b_zero_point);
        memory plain({plan.weights_desc().get_dims(), form.b, Layout::ba}, cpu(), b.get());
        memory packed = bind(DNNL_ARG_WEIGHTS, plan.weights_desc(), measure::allocate(plan.weights_desc().get_size()));
        dnnl::reorder(plain, packed).execute(stream_, plain, packed);
        stream_.wait();
    }

    /// Through the C interface, since the C++ one builds a vector of arguments on every call.
    void run() const {
        dnnl::error::wrap_c_api(dnnl_primitive_execute(matmul_.get(), stream_.get(),
                                                       static_cast<int>(arguments_.size()), arguments_.data()),
                                "oneDNN could not run its product");
    }

  private:
    memory bind(int argument, memory::desc const &description, measure::Buffer const &buffer) {
        memory object(description, cpu(), buffer.get());
        arguments_.push_back({argument, object.get()});
        owned_.emplace_back(buffer, object);
        return object;
    }

    void bind_zero_point(int operand, std::int32_t zero_point) {
        if (zero_point == 0) return;
        measure::Buffer const buffer = measure::allocate(sizeof zero_point);
        *reinterpret_cast<std::int32_t *>(buffer.get()) = zero_point;
        bind(DNNL_ARG_ATTR_ZERO_POINTS | operand, {{1}, Type::s32, Layout::a}, buffer);
    }

    dnnl::stream stream_;
    dnnl::matmul matmul_;
    std::vector<dnnl_exec_arg_t> arguments_;
    std::vector<std::pair<measure::Buffer, memory>> owned_;
};

std::optional<dnnl::matmul::primitive_desc> tuned_plan(measure::Shape shape, Form const &form) {
    auto const rows = static_cast<memory::dim>(shape.rows), columns = static_cast<memory::dim>(shape.columns),
               depth = static_cast<memory::dim>(shape.depth);
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    if (form.a_zero_point) attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
    if (form.b_zero_point) attributes.set_zero_points_mask(DNNL_ARG_WEIGHTS, 0);
    dnnl::matmul::primitive_desc plan(cpu(), {{rows, depth}, form.a, Layout::ab},
                                      {{depth, columns}, form.b, Layout::any}, {{rows, columns}, form.c, Layout::ab},
                                      attributes, /*allow_empty=*/true);
    // Its reference loops take seconds, and nobody would compare against them.
    if (!plan || std::string_view(plan.impl_info_str()).starts_with("ref")) return std::nullopt;
    return plan;
}

} // namespace

std::string onednn_version() {
    dnnl::version_t const &version = *dnnl::version();
    return std::to_string(version.major) + '.' + std::to_string(version.minor) + '.' + std::to_string(version.patch);
}

std::vector<measure::Contender> onednn_products(std::string const &name, measure::Problem const &problem) {
    std::vector<measure::Contender> contenders;
    for (Form const &form : forms) {
        if (*form.dtype != problem.dtype) continue;
        auto const plan = tuned_plan(problem.shape, form);
        if (!plan) continue;
        auto contender =
            measure::repeating(name, [product = std::make_shared<Product>(problem, form, *plan)] { product->run(); });
        // Some forms saturate, or pass through f32 on the way out.
        if (problem.first_mistake(contender).empty()) contenders.push_back(std::move(contender));
    }
    return contenders;
}

} // namespace nkjit::bench
