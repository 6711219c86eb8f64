#include "runtime/bound_product.hpp"

#include "runtime/cpu_kernels.hpp"
#include "runtime/gpu_products.hpp"

namespace nkjit {

nk_status_t BoundProduct::bind(Product const &product, std::optional<products::Call> const &call,
                               nk_stream_t stream) noexcept {
    call_ = call;
    if (!call) return nk_success_k;
    dtype_ = product.plan->dtype;
    is_symmetric_ = call->key.verb == product.symmetric;
    stream_ = stream;
    if (!spec::capability_with_bit(call->key.capability)->is_gpu()) return find_or_compile(call->key, kernel_);
    return warm_up(call->key, stream);
}

nk_status_t BoundProduct::run(void const *a, void *c, Workspace workspace) const noexcept {
    if (!call_) return nk_success_k;
    spec::ProductArguments arguments = call_->arguments;

    char const *const a_name = is_symmetric_ ? "vectors" : "a";
    if (dtype_->block) { // The reference has pointers of its own to check. The stride has passed already.
        spec::OperandWords const &shape = call_->arguments.a;
        NKJIT_TRY(check_scaled_matrix({a_name, "", a, shape.stride, shape.rows, arguments.depth, dtype_}, arguments.a));
    } else {
        if (arguments.depth != 0) NKJIT_TRY(check_not_null(a_name, a));
        arguments.a.address = address_of(a);
    }
    if (is_symmetric_) arguments.b = arguments.a;
    NKJIT_TRY(check_not_null(is_symmetric_ ? "result" : "c", c));
    arguments.c.address = address_of(c);
    NKJIT_TRY(check_workspace(workspace, call_->workspace_bytes));

    if (!kernel_) [[unlikely]]
        return gpu_products::multiply(call_->key, arguments, stream_);
    cpu::run(*kernel_, &arguments, workspace);
    return nk_success_k;
}

} // namespace nkjit
