// A workgroup's writing of some keys of one head, and their values, to a page of a cache.
#pragma once

#include "compiler/passes/fill_form.hpp"
#include "compiler/passes/filling.hpp"
#include "compiler/passes/simt/bytes.hpp"
#include "compiler/passes/simt/page_order.hpp"

namespace nkjit::simt {

class PageWriter {
  public:
    static constexpr unsigned invocations = 2 * spec::page_keys;

    PageWriter(Emitter &emitter, FillForm const &form, spec::Capability const &capability, Arguments const &arguments);

    Int page_bytes() const { return widen(page_.bytes()); }

    /// Key k of the page, for k among `keys`, comes from row `row_of_first` + k. Earlier keys are kept, and if there
    /// are none the page is zeroed past the new ones, of which there may be none. `keys` are 32 bits wide.
    void write(Int page, Interval const &keys, Int row_of_first, Int head);

  private:
    /// Where key 0 of the page would be in a matrix.
    struct Source {
        Int codes, stride, scales, scales_stride;
    };

    /// For the calling invocation's share of `count` things that each key has.
    void for_own_share(Int count, llvm::function_ref<void(Int)> body);
    /// What `load` gives if there is anything to read, and otherwise `count` words of zeros.
    Values or_zeros(Int exists, std::size_t count, llvm::function_ref<Values()> load);
    /// `bytes` of a key's codes, from `first` on, with zeros past the depth.
    Values load_codes(Source const &from, Int key, Int first, std::int64_t bytes);

    void write_key(Source const &from, Int to, Int is_live);
    Values gather_channels(Source const &from, Interval const &keys, Int first_key, Int first_channel);
    void write_channels(Source const &from, Int to, Interval const &keys, Int row, Int first_channel);
    void write_values(Source const &from, Int to, Interval const &keys, Int written_end);
    void write_scales(Source const &from, mlir::Value matrix, Int page, spec::PlaneForm<Int> const &plane, Int is_live);

    Emitter &emitter_;
    FillForm form_;
    spec::Dtype const &dtype_;
    Arguments const &arguments_;
    Int invocation_, key_; // Neighbours take neighbouring keys, whose words are side by side.
    Int depth_, head_bytes_;
    spec::PageForm<Int> page_;
    PageOrder order_;
};

} // namespace nkjit::simt
