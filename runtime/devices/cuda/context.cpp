#include "runtime/devices/cuda/context.hpp"

namespace nkjit::cuda {
namespace {

/// A graph keeps a launch's parameters, but only the address of a copy's source, so short copies are launches.
constexpr char const *writer_ptx = R"(
.version 6.3
.target sm_61
.address_size 64

.visible .entry write_bytes(.param .u64 to, .param .align 8 .b8 bytes[1024]) {
    .reg .b32 %index, %byte;
    .reg .b64 %offset, %from, %to;
    mov.u32 %index, %tid.x;
    cvt.u64.u32 %offset, %index;
    mov.u64 %from, bytes;
    add.u64 %from, %from, %offset;
    ld.param.u8 %byte, [%from];
    ld.param.u64 %to, [to];
    add.u64 %to, %to, %offset;
    st.global.u8 [%to], %byte;
    ret;
}
)";
static_assert(writer_bytes == 1024);

} // namespace

FunctionHandle Context::load_ptx(std::string const &ptx, std::string const &entry,
                                 std::uint32_t workgroup_bytes) const {
    std::array<char, 512> errors{};
    constexpr std::array options{JitOption::error_log, JitOption::error_log_bytes};
    std::array<void *, options.size()> values{errors.data(), reinterpret_cast<void *>(errors.size() - 1)};

    FunctionHandle function = nullptr;
    Result result{};
    gpu::run_apart([&] {
        cuda_like::RelaxedCapture const relaxed(cuda); // A Scope would refuse on this thread.
        result = cuda.push_context(handle);
        if (result != Result::success) return;
        ModuleHandle module = nullptr;
        result = cuda.load_module(&module, ptx.c_str(), options.size(), options.data(), values.data());
        if (result == Result::success) result = cuda.find_function(&function, module, entry.c_str());
        if (result == Result::success)
            result = cuda.set_function_attribute(function, FunctionAttribute::most_dynamic_shared_bytes,
                                                 static_cast<int>(workgroup_bytes));
        ContextHandle left = nullptr;
        cuda.pop_context(&left);
    });
    cuda.check(result, ("load " + entry).c_str(), errors.data());
    return function;
}

cuda_like::Kernel Context::load(std::string_view code, std::string const &entry, spec::Launch const &launch) {
    writer(); // So that a call that has queued its kernel cannot then fail to write a header.
    return {load_ptx(std::string(code), entry, launch.workgroup_bytes), launch, launch.workgroup_bytes};
}

FunctionHandle Context::writer() {
    std::scoped_lock const lock(writer_mutex_);
    if (!writer_) writer_ = load_ptx(writer_ptx, "write_bytes", 0);
    return writer_;
}

} // namespace nkjit::cuda
