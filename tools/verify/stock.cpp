#include "tools/verify/stock.hpp"

#include "ir/spec/any_shape.hpp"
#include "runtime/store/device_fit.hpp"

namespace nkjit::verify {

Stock::Stock(store::Bundle const &bundle, spec::Capability const &capability, spec::GpuDevice const &device)
    : held_(std::in_place) {
    for (store::BundledKernel const &kernel : bundle.kernels) {
        std::optional<store::KernelId> const id = kernel.id();
        if (!id || id->key.capability != capability.bit || !store::runs_on(id->device, device)) continue;
        // Of one kernel's versions for several GPUs, the library only ever runs the best.
        if (std::ranges::count(*held_, id->key) == 0) held_->push_back(id->key);
    }
}

bool is_form_of(spec::Key const &form, spec::Key const &key) {
    bool const is_cast = spec::record_of(key.verb).form == spec::Form::cast;
    return form.verb == key.verb && form.capability == key.capability && form.b_dtype == key.b_dtype &&
           (!is_cast || form.a_dtype == key.a_dtype);
}

std::vector<spec::Key> Stock::forms_of(spec::Key const &key) const {
    if (!held_) return {key.generic()};
    std::vector<spec::Key> forms;
    for (spec::Key const &held : *held_)
        if (is_form_of(held, key)) forms.push_back(held);
    return forms;
}

std::optional<spec::Key> Stock::form_for(spec::Key const &key) const {
    if (!held_) return key.generic();
    for (spec::Key const &form : {key, spec::by_rows_alone(key), key.generic()})
        if (std::ranges::count(*held_, form) != 0) return form;
    return std::nullopt;
}

} // namespace nkjit::verify
