// Makes a Python function of any function of the C interface, from its type alone. They check no bounds.
#include "runtime/python/native/module.hpp"

#include <numkong/jit.h>
#include <numkong/numkong.h>
#include <numkong/tensor.h>

#include <array>
#include <bit>
#include <tuple>
#include <utility>

namespace nkjit::python {
namespace {

void check(nk_status_t status) {
    if (status == nk_success_k) return;
    bool const is_bad_value =
        status == nk_unexpected_dimensions_k || status == nk_misaligned_k || status == nk_pack_mismatch_k;
    PyObject *const other = status == nk_bad_alloc_k ? PyExc_MemoryError : PyExc_RuntimeError;
    // Unlike PyErr_SetString, this takes a sentence with a path that is not in UTF-8.
    PyErr_Format(is_bad_value ? PyExc_ValueError : other, "%s", nk_jit_last_error());
    throw nb::python_error();
}

/// From None, an address or a buffer. A tuple of those stands for the fields of a block-scaled matrix's reference.
class Pointer {
  public:
    explicit Pointer(nb::handle object) : is_reference_(nb::isinstance<nb::tuple>(object)) {
        if (!is_reference_) fields_[0] = plain(object);
        for (std::size_t index = 0; is_reference_ && index != fields_.size(); ++index)
            fields_[index] = plain(nb::borrow<nb::tuple>(object)[index]);
    }

    template <typename Pointee>
    explicit operator Pointee *() {
        return static_cast<Pointee *>(is_reference_ ? static_cast<void *>(fields_.data()) : fields_[0]);
    }

  private:
    static void *plain(nb::handle object) {
        if (object.is_none()) return nullptr;
        if (nb::isinstance<nb::int_>(object)) return std::bit_cast<void *>(nb::cast<std::uintptr_t>(object));
        return address_of(object);
    }

    std::array<void *, 3> fields_{};
    static_assert(sizeof fields_ == sizeof(nk_nvfp4_cref_t));
    bool is_reference_;
};

template <typename Parameter>
auto read_argument(nb::handle object) {
    if constexpr (std::is_pointer_v<Parameter>)
        return Pointer(object);
    else
        return nb::cast<std::conditional_t<std::is_enum_v<Parameter>, int, Parameter>>(object);
}

template <typename... Parameters, std::size_t... indices>
nk_status_t call(nk_status_t (*function)(Parameters...), nb::args const &objects, std::index_sequence<indices...>) {
    if (objects.size() != sizeof...(Parameters)) throw nb::type_error("the count of arguments is wrong");
    std::tuple<decltype(read_argument<Parameters>({}))...> arguments{read_argument<Parameters>(objects[indices])...};
    nb::gil_scoped_release const others_may_run;
    return function(static_cast<Parameters>(std::get<indices>(arguments))...);
}

template <typename... Parameters>
nb::object wrap(nk_status_t (*function)(Parameters...)) {
    return nb::cpp_function([function](nb::args const &objects) {
        check(call(function, objects, std::index_sequence_for<Parameters...>{}));
    });
}

template <typename Punned>
nb::object wrap_as(nk_kernel_punned_t found) {
    return wrap(reinterpret_cast<Punned>(found));
}

struct Verb {
    char const *name;
    nk_kernel_kind_t kind;
    nb::object (*wrap)(nk_kernel_punned_t);
};

// clang-format off
#define NKJIT_VERB_LIKE(name, like) Verb{#name, nk_kernel_##name##_k, wrap_as<nk_##like##_punned_t>}
#define NKJIT_VERB(name) NKJIT_VERB_LIKE(name, name)
#define NKJIT_METRIC(metric)                                                                                           \
    NKJIT_VERB_LIKE(metric##_packed, dots_packed),                                                                     \
    NKJIT_VERB_LIKE(metric##_packed_workspace_size, dots_packed_workspace_size),                                       \
    NKJIT_VERB_LIKE(metric##_symmetric, dots_symmetric),                                                               \
    NKJIT_VERB_LIKE(metric##_symmetric_workspace_size, dots_symmetric_workspace_size)

constexpr std::array verbs{
    NKJIT_VERB(dots_pack_size), NKJIT_VERB(dots_pack), NKJIT_VERB(dots_packed_shape),
    NKJIT_METRIC(dots), NKJIT_METRIC(angulars), NKJIT_METRIC(euclideans), NKJIT_METRIC(hammings), NKJIT_METRIC(jaccards),
    NKJIT_VERB(attention_pack_size), NKJIT_VERB(attention_pack), NKJIT_VERB(attention_packed_shape),
    NKJIT_VERB(attention_packed), NKJIT_VERB(attention_packed_workspace_size),
    NKJIT_VERB(attention_packed_gradients), NKJIT_VERB(attention_rope)};
// clang-format on

nb::object find(int kind, int dtype, nk_capability_t capabilities) {
    nk_kernel_punned_t found = nullptr;
    nk_capability_t capability = 0;
    check(nk_find_kernel_punned(static_cast<nk_kernel_kind_t>(kind), static_cast<nk_dtype_t>(dtype), capabilities,
                                &found, &capability));
    for (Verb const &verb : verbs)
        if (verb.kind == kind) return verb.wrap(found);
    throw nb::value_error("that verb has no binding");
}

// These two are as the C interface's functions for unified memory, but for a GPU's own.
nk_status_t allocate_on_device(nk_size_t bytes, void **pointer, nk_capability_t capabilities, nk_stream_t stream) {
    nk_allocator_t allocator{};
    if (nk_status_t const status = nk_allocator_init_device_best(&allocator, capabilities)) return status;
    *pointer = allocator.allocate(bytes, allocator.handle, stream);
    return *pointer ? nk_success_k : nk_jit_last_status();
}

nk_status_t free_on_device(void *pointer, nk_size_t bytes, nk_capability_t capabilities, nk_stream_t stream) {
    nk_allocator_t allocator{};
    if (nk_status_t const status = nk_allocator_init_device_best(&allocator, capabilities)) return status;
    allocator.free(pointer, bytes, allocator.handle, stream);
    return nk_success_k;
}

void define_settings_and_counters(nb::module_ &module) {
    nb::dict const settings, counters;
#define NKJIT_LIST(table, name) (table)[#name] = static_cast<int>(nk_jit_##name##_k)
    NKJIT_LIST(settings, bundles);
    NKJIT_LIST(settings, cache);
    NKJIT_LIST(settings, cache_limit);
    NKJIT_LIST(settings, compile);
    NKJIT_LIST(settings, gate);
    NKJIT_LIST(settings, hiprtc);
    NKJIT_LIST(settings, log);
    NKJIT_LIST(settings, manifest);
    NKJIT_LIST(settings, nvrtc);
    NKJIT_LIST(settings, symbols);
    NKJIT_LIST(settings, vulkan_device);
    NKJIT_LIST(counters, hits);
    NKJIT_LIST(counters, bundle_loads);
    NKJIT_LIST(counters, disk_loads);
    NKJIT_LIST(counters, compiles);
#undef NKJIT_LIST
    module.attr("settings") = settings;
    module.attr("counters") = counters;
    module.def("nk_jit_get", [](int setting) { return nb::bytes(nk_jit_get(static_cast<nk_jit_setting_t>(setting))); });
}

void define_gpu_groups(nb::module_ &module) {
    nb::dict const groups;
#define NKJIT_GROUP(name)                                                                                              \
    groups[#name] = nb::make_tuple(wrap(nk_##name##_count_devices), wrap(nk_##name##_capabilities_detected),           \
                                   wrap(nk_##name##_stream_init))
    NKJIT_GROUP(cuda);
    NKJIT_GROUP(rocm);
    NKJIT_GROUP(metal);
    NKJIT_GROUP(vulkan);
#undef NKJIT_GROUP
    module.attr("gpu_groups") = groups;
}

} // namespace

void define_calls(nb::module_ &module) {
    define_gpu_groups(module);
    define_settings_and_counters(module);
    nb::dict const kinds;
    for (Verb const &verb : verbs) kinds[verb.name] = static_cast<int>(verb.kind);
    module.attr("kinds") = kinds;
    module.def("find", find);
    module.attr("alignment") = static_cast<int>(nk_default_alignment_k);
    module.attr("from_low_nibble_first") = static_cast<int>(nk_jit_from_low_nibble_first_k);
    module.attr("to_low_nibble_first") = static_cast<int>(nk_jit_to_low_nibble_first_k);

#define NKJIT_FUNCTION(function) module.attr(#function) = wrap(function)
    NKJIT_FUNCTION(allocate_on_device);
    NKJIT_FUNCTION(free_on_device);
    NKJIT_FUNCTION(nk_attention_packed_segments);
    NKJIT_FUNCTION(nk_cpu_capabilities_enabled);
    NKJIT_FUNCTION(nk_jit_attention_mixed);
    NKJIT_FUNCTION(nk_jit_cast);
    NKJIT_FUNCTION(nk_jit_count);
    NKJIT_FUNCTION(nk_jit_device_name);
    NKJIT_FUNCTION(nk_jit_epilogue_create);
    NKJIT_FUNCTION(nk_jit_epilogue_free);
    NKJIT_FUNCTION(nk_jit_formula_result);
    NKJIT_FUNCTION(nk_jit_fused_packed);
    NKJIT_FUNCTION(nk_jit_fused_workspace_size);
    NKJIT_FUNCTION(nk_jit_kv_cache_append);
    NKJIT_FUNCTION(nk_jit_kv_cache_close);
    NKJIT_FUNCTION(nk_jit_kv_cache_length);
    NKJIT_FUNCTION(nk_jit_kv_cache_open);
    NKJIT_FUNCTION(nk_jit_kv_cache_reserve);
    NKJIT_FUNCTION(nk_jit_kv_cache_room);
    NKJIT_FUNCTION(nk_jit_kv_cache_size);
    NKJIT_FUNCTION(nk_jit_kv_cache_truncate);
    NKJIT_FUNCTION(nk_jit_load_bundle);
    NKJIT_FUNCTION(nk_jit_load_bundle_from_memory);
    NKJIT_FUNCTION(nk_jit_merge_top_k);
    NKJIT_FUNCTION(nk_jit_set);
    NKJIT_FUNCTION(nk_jit_tensor_scale);
    NKJIT_FUNCTION(nk_jit_top_k);
    NKJIT_FUNCTION(nk_jit_warm_up);
    NKJIT_FUNCTION(nk_jit_warm_up_attention_mixed);
    NKJIT_FUNCTION(nk_jit_warm_up_cast);
    NKJIT_FUNCTION(nk_jit_warm_up_fused);
    NKJIT_FUNCTION(nk_jit_warm_up_search);
    NKJIT_FUNCTION(nk_jit_within);
    NKJIT_FUNCTION(nk_memory_allocate_unified_best);
    NKJIT_FUNCTION(nk_memory_free_unified_best);
    NKJIT_FUNCTION(nk_stream_synchronize_best);
    NKJIT_FUNCTION(nk_tensor_broadcast_strides);
    NKJIT_FUNCTION(nk_tensor_close);
    NKJIT_FUNCTION(nk_tensor_download_binary);
    NKJIT_FUNCTION(nk_tensor_evaluate);
    NKJIT_FUNCTION(nk_tensor_free);
    NKJIT_FUNCTION(nk_tensor_has_f64);
    NKJIT_FUNCTION(nk_tensor_info);
    NKJIT_FUNCTION(nk_tensor_init);
    NKJIT_FUNCTION(nk_tensor_leapfrog);
    NKJIT_FUNCTION(nk_tensor_leapfrog_chain);
    NKJIT_FUNCTION(nk_tensor_normal);
    NKJIT_FUNCTION(nk_tensor_pick_matmul);
    NKJIT_FUNCTION(nk_tensor_pool_clear);
    NKJIT_FUNCTION(nk_tensor_pool_set_limit);
    NKJIT_FUNCTION(nk_tensor_pool_stats);
    NKJIT_FUNCTION(nk_tensor_reshape);
    NKJIT_FUNCTION(nk_tensor_synchronize);
    NKJIT_FUNCTION(nk_tensor_uniform);
    NKJIT_FUNCTION(nk_tensor_upload);
    NKJIT_FUNCTION(nk_tensor_wrap);
    module.def("nk_tensor_device_name", [](std::uintptr_t device) {
        return nb::bytes(nk_tensor_device_name(std::bit_cast<nk_tensor_device_t const *>(device)));
    });
}

} // namespace nkjit::python
