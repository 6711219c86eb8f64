#include "tools/command/channel.hpp"

#include "tools/command/memory.hpp"
#include "tools/common/library.hpp"

#include <algorithm>
#include <utility>

namespace nkjit::command {

Channel::Channel(spec::Capability const &capability)
    : capability_(&capability), stream_(common::open_stream(capability)) {}

Block<char> Channel::lay_out(Stage &stage, std::uint64_t rows, std::uint64_t row_bytes) const {
    std::uint64_t const stride = common::least_stride(row_bytes, *capability_);
    if (rows * stride > stage.bytes) {
        stage = {};
        stage = {allocate_on(*capability_, rows * stride, "a block of rows"), rows * stride};
    }
    return {stage.memory.get(), rows, row_bytes, stride};
}

Block<char const> Channel::send(Block<char const> operand, std::uint64_t rows) {
    if (!capability_->is_gpu()) return operand;
    Block<char> const staged = lay_out(operand_stage_, rows, operand.row_bytes);
    for (std::uint64_t row = 0; row != operand.rows; ++row)
        std::copy_n(operand.address + row * operand.stride, operand.row_bytes, staged.address + row * staged.stride);
    std::fill(staged.address + operand.rows * staged.stride, staged.address + rows * staged.stride, 0);
    return {staged.address, rows, staged.row_bytes, staged.stride};
}

Block<char> Channel::expect(Block<char> result, std::uint64_t rows, std::uint64_t row_bytes) {
    if (!capability_->is_gpu()) return result;
    result_ = result;
    return staged_result_ = lay_out(result_stage_, rows, row_bytes);
}

void Channel::finish() {
    common::check(nk_stream_synchronize_best(capability_->mask(), stream()));
    Block<char> const result = std::exchange(result_, {});
    for (std::uint64_t row = 0; row != result.rows; ++row)
        std::copy_n(staged_result_.address + row * staged_result_.stride, result.row_bytes,
                    result.address + row * result.stride);
}

} // namespace nkjit::command
