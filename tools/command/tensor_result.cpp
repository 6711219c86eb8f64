#include "tools/command/tensor_result.hpp"

#include "tools/command/memory.hpp"
#include "tools/command/npy.hpp"

#include <algorithm>

namespace nkjit::command {

TensorResult::TensorResult(OutputFile *file, Layout const &layout, TensorShape shape, std::uint64_t kernel_depth,
                           spec::Capability const &capability)
    : shape_(shape), head_bytes_(spec::f32.bytes(std::max<std::uint64_t>(kernel_depth, 1))),
      stride_(shape.heads * head_bytes_) {
    bool const has_depth = kernel_depth != 0;
    if (has_depth)
        stride_ = common::least_stride(stride_, capability);
    else
        shape_.depth = 1;
    axes_ = file_axes(layout, shape_);
    if (file) {
        std::vector<std::uint64_t> sizes = file_shape(layout, shape_);
        if (!has_depth && layout.has(Dimension::heads)) sizes.pop_back();
        cells_ = file_cells_ = allocate_npy(*file, spec::f32, sizes);
    }
    bool const is_whole = head_bytes_ == spec::f32.bytes(shape_.depth);
    if (file && !capability.is_gpu() && is_whole && is_dense(axes_, head_bytes_)) return;
    // A GPU takes no null result, even with no tokens.
    memory_ = allocate_on(capability, std::max<std::uint64_t>(shape.all_tokens(), 1) * stride_, "a result");
    cells_ = memory_.get();
    std::fill_n(cells_, shape.all_tokens() * stride_, 0);
}

void TensorResult::deliver() const {
    if (!file_cells_ || file_cells_ == cells_) return;
    for (std::uint64_t token = 0; token != shape_.all_tokens(); ++token)
        for (std::uint64_t head = 0; head != shape_.heads; ++head)
            std::copy_n(cells_ + token * stride_ + head * head_bytes_, spec::f32.bytes(shape_.depth),
                        file_cells_ + offset_of(axes_, token * shape_.heads + head));
}

} // namespace nkjit::command
