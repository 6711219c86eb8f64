// Opens a DLPack capsule of any dtype. NumPy does so only for its own.
#include "runtime/python/native/module.hpp"

#include <nanobind/ndarray.h>

namespace nkjit::python {
namespace {

template <typename Array>
nb::tuple describe(Array const &array) {
    nb::list shape, strides;
    for (std::size_t axis = 0; axis != array.ndim(); ++axis) {
        shape.append(array.shape(axis));
        strides.append(array.stride(axis));
    }
    nb::capsule const owner(new Array(array), [](void *held) noexcept { delete static_cast<Array *>(held); });
    nb::dlpack::dtype const dtype = array.dtype();
    return nb::make_tuple(owner, reinterpret_cast<std::uintptr_t>(array.data()), Array::ReadOnly, shape, strides,
                          nb::make_tuple(dtype.code, dtype.bits, dtype.lanes));
}

} // namespace

void define_dlpack(nb::module_ &module) {
    module.def("open_dlpack", describe<nb::ndarray<>>, nb::arg().noconvert());
    module.def("open_dlpack", describe<nb::ndarray<nb::ro>>, nb::arg().noconvert());
}

} // namespace nkjit::python
