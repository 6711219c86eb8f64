#include "tools/command/list_options.hpp"

#include "ir/spec/tensor.hpp"
#include "tools/command/error.hpp"
#include "tools/command/formula.hpp"
#include "tools/command/kernel_words.hpp"
#include "tools/command/options.hpp"

namespace nkjit::command {

Machine this_machine() {
    nk_capability_t enabled = 0;
    check(nk_cpu_capabilities_enabled(&enabled));
    return {enabled, [found = std::map<unsigned, spec::GpuDevice>()](spec::Capability const &capability) mutable {
                if (!found.contains(capability.bit)) found[capability.bit] = parse_device("", capability);
                return found[capability.bit];
            }};
}

void as_options(std::function<void()> const &read) {
    try {
        read();
    } catch (store::FieldError const &error) {
        std::string const option = error.field == "a" ? "a-dtype" : error.field == "program" ? "epilogue" : error.field;
        fail("--", option, " ", error.what());
    }
}

std::string one_list(std::vector<std::string> const &values) { return tighten(join(values, {}, ",")); }

void add_listed(KernelList &list, KernelLists const &lists, std::vector<std::string> const &shapes,
                std::vector<std::string> const &devices, FormulaOptions const &formula) {
    char const *const program = spec::text_of_program(parse_epilogue(formula));
    std::array<std::pair<char const *, std::string>, 8> const options{{{"verb", one_list(lists.verbs)},
                                                                       {"dtype", one_list(lists.dtypes)},
                                                                       {"target", one_list(lists.targets)},
                                                                       {"shape", one_list(shapes)},
                                                                       {"a", tighten(formula.a_dtype)},
                                                                       {"sum", tighten(formula.sum)},
                                                                       {"result", tighten(formula.result)},
                                                                       {"program", program ? program : ""}}};
    std::vector<store::Field> fields;
    for (auto const &[name, value] : options)
        if (!value.empty()) fields.push_back({name, value});
    for (std::string const &device : devices) fields.push_back({"device", device});
    as_options([&] { list.add(fields); });
}

KernelList kernels_matching(KernelLists filter) {
    for (std::vector<std::string> *list : {&filter.verbs, &filter.dtypes, &filter.targets})
        if (list->empty()) list->emplace_back("all");
    auto const device_with_every_kernel = [](spec::Capability const &capability) {
        return capability.bit == spec::vulkan_capability.bit ? spec::GpuDevice{.features = spec::gpu_feature::f64}
                                                             : least_device(capability);
    };
    KernelList list({this_machine().capabilities, device_with_every_kernel}, KernelList::Purpose::filter);
    add_listed(list, filter, {}, {});
    return list;
}

} // namespace nkjit::command
