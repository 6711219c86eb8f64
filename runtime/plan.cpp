#include "runtime/plan.hpp"

#include "ir/spec/ranking.hpp"
#include "runtime/bundles.hpp"
#include "runtime/devices/gpu.hpp"
#include "runtime/store/gate_kernels.hpp"

#include <bit>

namespace nkjit {
namespace {

constexpr Choice make_choice(spec::Capability const &capability, spec::Dtype const &dtype) {
    Choice choice{capability.mask(), &capability, spec::default_layout(capability, dtype), 0};
    unsigned tried = choice.readable_groups = choice.layout.group;
    for (spec::Instruction const &instruction : spec::instructions) {
        if (!capability.has(instruction.needs)) continue;
        std::optional<spec::Selection> const selection = spec::fit(instruction, dtype, dtype, *dtype.sum);
        if (!selection || (tried & selection->group())) continue;
        auto const group = static_cast<std::uint16_t>(selection->group());
        if (spec::reads_layout(capability, dtype, {choice.layout.panel_columns, group}))
            choice.readable_groups |= group;
        tried |= group;
    }
    return choice;
}

constexpr Plan make_plan(spec::Family family, spec::Dtype const &dtype) noexcept {
    auto const rank = [&](unsigned stretch) { return spec::rank_capabilities(family, dtype, stretch); };
    return Plan::of(family, dtype, rank,
                    [&](spec::Capability const &capability) { return make_choice(capability, dtype); });
}

/// A constant for each, because compilers bound the work of evaluating one.
template <spec::Dtype const &dtype>
constexpr Plan plan_of = make_plan(spec::Family::products, dtype);

constexpr auto make_products() noexcept {
    std::remove_const_t<decltype(all_products)> products{};
    for (spec::Dtype const *dtype : spec::kernel_dtypes)
        for (std::size_t index = 0; index != spec::metric_names.size(); ++index)
            if (auto const metric = static_cast<spec::Metric>(index); spec::serves(metric, *dtype))
                products[product_index(metric, dtype->code)] = {&plans[plan_index(dtype->code)],
                                                                &spec::result_dtype(metric, *dtype),
                                                                spec::most_depth(metric, *dtype),
                                                                metric,
                                                                spec::product_verb(metric, spec::Form::packed),
                                                                spec::product_verb(metric, spec::Form::symmetric)};
    return products;
}

/// A bundle has the gate's kernels whether or not its maker wanted their dtype. So one of those counts only if it is
/// bundled for a capability whose gate does not ask for it, too.
nk_capability_t wanted_capabilities(std::vector<spec::Key> const &bundled) {
    auto const is_for_gate = [](spec::Key const &key) {
        return std::ranges::count(store::gate_keys(*spec::capability_with_bit(key.capability)), key) != 0;
    };
    auto const is_pack = [](spec::Key const &key) { // Every shape has the same.
        return key.verb == spec::Verb::dots_pack || key.verb == spec::Verb::attention_pack;
    };
    nk_capability_t found = 0;
    for (spec::Key const &key : bundled) {
        auto const vouches = [&](spec::Key other) {
            spec::Key const original = other;
            other.capability = key.capability;
            return other == key && !is_pack(key) && !is_for_gate(original);
        };
        if (!is_for_gate(key) || std::ranges::any_of(bundled, vouches)) found |= nk_capability_t{1} << key.capability;
    }
    return found;
}

} // namespace

#define NKJIT_PLAN(name, operand, dot, distance) plan_of<spec::name>,
constinit std::array<Plan, spec::kernel_dtypes.size()> const plans{NKJIT_KERNEL_DTYPES(NKJIT_PLAN)};
#undef NKJIT_PLAN

constinit Plan const cast_plan = make_plan(spec::Family::casts, spec::f32);
constinit Plan const tensor_plan = make_plan(spec::Family::tensors, spec::f32);

constinit decltype(settled_capabilities) settled_capabilities{};

constinit decltype(all_products) all_products = make_products();

nk_capability_t Plan::settle() const noexcept {
    constexpr nk_capability_t unnamed = nk_capability_t{1} << 47;
    static_assert(!spec::capability_with_bit(std::countr_zero(unnamed)));
    nk_capability_t found = unnamed, earlier = 0;
    try {
        found |= wanted_capabilities(bundles::keys_where([this](spec::Key const &key) {
            bool const is_for_any_dtype = family == spec::Family::casts || family == spec::Family::tensors;
            return spec::family_of(key.verb) == family && (is_for_any_dtype || key.b_dtype == dtype->code);
        }));
    } catch (std::exception const &error) {
        warn({"the bundles cannot be loaded: ", error.what()});
    }
    return settled->compare_exchange_strong(earlier, found) ? found : earlier;
}

nk_status_t Plan::choose_gpu(nk_capability_t capabilities, Choice const *&choice) const noexcept {
    nk_capability_t const wanted = selects_cpu(capabilities) ? 0 : gpu_capabilities_in(capabilities);
    if (!wanted) return refuse_mask(capabilities);
    return gpu::with_driver(capabilities, [&](gpu::Driver &driver) {
        // One bit leaves no choice, so it need not settle the plan against bundles that are yet to be loaded.
        choice = first_in(driver.pick(wanted, std::has_single_bit(wanted) ? 0 : bundled()));
        if (!choice)
            gpu::refuse(nk_missing_kernel_k, "capabilities is ", describe_mask(capabilities), ", but no ",
                        gpu_group_of(capabilities).name, " device has any of them enabled");
    });
}

nk_status_t find_plan(nk_dtype_t dtype, std::size_t &index) noexcept {
    auto const code = static_cast<std::uint32_t>(dtype);
    index = plan_index(code);
    if (index != plans.size()) return nk_success_k;
#define NKJIT_NAME(name, operand, dot, distance) " " #name
    return fail(nk_missing_kernel_k, "dtype is ", in_hex(code), " (", nk_dtype_name(dtype),
                "), but must be one that has kernels:" NKJIT_KERNEL_DTYPES(NKJIT_NAME));
#undef NKJIT_NAME
}

nk_status_t find_product(spec::Metric metric, nk_dtype_t dtype, std::size_t &index) noexcept {
    NKJIT_TRY(find_plan(dtype, index));
    spec::Dtype const &record = *plans[index].dtype;
    if (!spec::serves(metric, record))
        return fail(nk_missing_kernel_k, "dtype is ", record.name, ", but ", spec::name_of(metric),
                    record == spec::u1 ? " take every dtype but u1" : " take only u1");
    index = product_index(metric, record.code);
    return nk_success_k;
}

} // namespace nkjit
