// Calls the verbs as a program would, on guarded memory. A failed call or a stray write throws, so these work on any
// thread, which Catch2's macros do not.
#pragma once

#include "tests/support/reference.hpp"

#include <functional>

namespace nkjit::test {

/// Throws the last error unless `status` is success.
void succeed(nk_status_t status);

struct Pack {
    Buffer buffer;
    std::size_t columns;
};

struct Caller {
    nk_capability_t mask = nk_cap_any_k;
    Placement placement{};
    bool with_workspace = true;
    Metric metric = Metric::dots;

    /// Against the other guard page, and with no workspace.
    Caller bare() const { return {mask, {.padding = 1, .at_start = true}, false, metric}; }

    Pack pack(Operand const &b, std::vector<Range> const &windows = {Range{}}) const;

    /// With a window, through nk_jit_packed_columns.
    Cells packed(Operand const &a, Pack const &b, std::optional<Range> window = {}) const;
    Cells packed(Operand const &a, Operand const &b) const { return packed(a, pack(b)); }

    Cells symmetric(Operand const &vectors, Range rows = {}) const;
};

/// "dots of bf16 on genoa", for messages.
std::string label(Format const &format, nk_capability_t mask, Metric metric = Metric::dots);

/// Calls `visit` for each dtype on each capability of the machine, and names the pair in any failure.
void for_each_kernel_family(std::function<void(Format const &, nk_capability_t)> const &visit);

using ProductVisitor = std::function<void(Format const &, Caller const &)>;

/// Likewise for each metric of each of those.
void for_each_product(ProductVisitor const &visit);

/// A sample of them, since kernels take long to compile: the plain dtypes on each capability and the others on one,
/// with the metrics by turns. Another `turn` gives another sample.
void for_some_products(std::size_t turn, ProductVisitor const &visit);

} // namespace nkjit::test
