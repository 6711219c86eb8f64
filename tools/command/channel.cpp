#include "tools/command/channel.hpp"

#include "tools/command/memory.hpp"
#include "tools/common/library.hpp"

#include <algorithm>
#include <utility>

namespace nkjit::command {

Channel::Channel(spec::Capability const &capability)
    : capability_(&capability), stream_(common::open_stream(capability)) {}

std::shared_ptr<char> const &Channel::reserve(Stage &stage, std::uint64_t bytes) const {
    if (bytes > stage.bytes) {
        stage = {};
        stage = {allocate_on(*capability_, bytes, "a block of rows"), bytes};
    }
    return stage.memory;
}

Matrix Channel::send(Matrix const &operand, std::uint64_t rows) {
    if (!capability_->is_gpu()) return operand;
    std::uint64_t const row_bytes = operand.dtype->bytes(operand.depth);
    Matrix staged{operand.dtype, rows, operand.depth, common::least_stride(row_bytes, *capability_)};
    staged.place(reserve(operand_stage_, staged.bytes()));
    for (std::uint64_t row = 0; row != operand.rows; ++row) {
        std::copy_n(operand.codes(row), row_bytes, staged.codes(row));
        std::copy_n(operand.scales(row), operand.scales_in(row_bytes), staged.scales(row));
    }
    std::fill(staged.codes(operand.rows), staged.codes(rows), 0);
    std::fill(staged.scales(operand.rows), staged.scales(rows), 0);
    if (operand.dtype->has_tensor_scale) staged.set_tensor_scale(*operand.parts.tensor_scale);
    return staged;
}

Block Channel::expect(Block result, std::uint64_t rows, std::uint64_t row_bytes) {
    if (!capability_->is_gpu()) return result;
    result_ = result;
    std::uint64_t const stride = common::least_stride(row_bytes, *capability_);
    return staged_result_ = {reserve(result_stage_, rows * stride).get(), rows, row_bytes, stride};
}

void Channel::finish() {
    common::check(nk_stream_synchronize_best(capability_->mask(), stream()));
    Block const result = std::exchange(result_, {});
    for (std::uint64_t row = 0; row != result.rows; ++row)
        std::copy_n(staged_result_.address + row * staged_result_.stride, result.row_bytes,
                    result.address + row * result.stride);
}

} // namespace nkjit::command
