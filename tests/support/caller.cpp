#include "tests/support/caller.hpp"

#include <catch2/catch.hpp>

namespace nkjit::test {
namespace {

void check_bounds(Buffer const &buffer, std::string const &name) {
    if (!buffer.is_blank_outside_rows())
        throw std::runtime_error("a byte outside the rows of " + name + " was written");
}

/// Reported sizes are multiples of the alignment, so pushing the workspace against a page aligns it.
struct Workspace {
    nk_size_t bytes;
    Buffer buffer{1, bytes};

    void *data() const { return bytes ? buffer.data() : nullptr; }
};

} // namespace

void succeed(nk_status_t status) {
    if (status != nk_success_k)
        throw std::runtime_error(std::string(nk_status_name(status)) + ": " + nk_jit_last_error());
}

Pack Caller::pack(Operand const &b, std::vector<Range> const &windows) const {
    nk_size_t bytes = 0;
    succeed(b.format->pack_size(b.rows, b.depth, mask, &bytes));
    Buffer const source = b.place(placement), packed(1, bytes, placement);
    for (Range const window : windows)
        succeed(b.format->pack(source.data(), b.rows, b.depth, source.stride(), packed.data(), window.begin, window.end,
                               mask));
    check_bounds(packed, "the pack");
    packed.make_read_only();
    return {packed, b.rows};
}

Cells Caller::packed(Operand const &a, Pack const &b, std::optional<Range> window) const {
    Format const &format = *a.format;
    nk_size_t bytes = 0;
    if (with_workspace) succeed(format.packed_workspace_size(a.rows, b.columns, a.depth, mask, &bytes));
    Workspace const workspace{bytes};

    std::size_t const width = window ? std::min(window->end, b.columns) - window->begin : b.columns;
    Buffer const left = a.place(placement), c(a.rows, width * format.result_bytes, placement);
    if (window)
        succeed(nk_jit_packed_columns(nk_kernel_dots_packed_k, format.dtype, left.data(), b.buffer.data(), c.data(),
                                      a.rows, b.columns, a.depth, left.stride(), c.stride(), window->begin, window->end,
                                      workspace.data(), bytes, mask, nullptr));
    else
        succeed(format.packed(left.data(), b.buffer.data(), c.data(), a.rows, b.columns, a.depth, left.stride(),
                              c.stride(), workspace.data(), bytes, mask));
    check_bounds(c, "C");
    return Cells::read(format, c, a.rows, width);
}

Cells Caller::symmetric(Operand const &vectors, Range rows) const {
    Format const &format = *vectors.format;
    std::size_t const count = vectors.rows;
    nk_size_t bytes = 0;
    if (with_workspace)
        succeed(format.symmetric_workspace_size(count, vectors.depth, rows.begin, rows.end, mask, &bytes));
    Workspace const workspace{bytes};

    Buffer const source = vectors.place(placement), result(count, count * format.result_bytes, placement);
    succeed(format.symmetric(source.data(), count, vectors.depth, source.stride(), result.data(), result.stride(),
                             rows.begin, rows.end, workspace.data(), bytes, mask));
    check_bounds(result, "the result");
    return Cells::read(format, result, count, count);
}

std::string label(Format const &format, nk_capability_t mask) { return format.name + " on " + capability_name(mask); }

void for_each_kernel_family(std::function<void(Format const &, nk_capability_t)> const &visit) {
    for (Format const &format : formats())
        for (nk_capability_t const mask : machine_capabilities()) {
            INFO(label(format, mask));
            visit(format, mask);
        }
}

} // namespace nkjit::test
