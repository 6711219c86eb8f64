// Writes some keys of one head, and their values, to a page of a cache.
#pragma once

#include "compiler/passes/cpu/cpu_emitter.hpp"
#include "compiler/passes/fill_form.hpp"
#include "compiler/passes/filling.hpp"

namespace nkjit::cpu {

class PageWriter {
  public:
    PageWriter(CpuEmitter &emitter, FillForm const &form, Arguments const &arguments);

    Int page_bytes() const { return page_.bytes(); }

    /// Key k of the page, for k among `keys`, comes from row `row_of_first` + k. Earlier keys are kept, and if there
    /// are none the page is zeroed past the new ones. The caller takes these keys through all of `heads`.
    void write(Address page, Interval const &keys, Int row_of_first, Int head, Interval const &heads);

  private:
    /// Where key 0 of the page would be in a matrix.
    struct Source {
        Address codes;
        Int stride;
        Address scales;
        Int scales_stride;
        Address ahead; // What to prefetch for a later call, a head's bytes for each key.
        Int ahead_stride;
    };

    Source source(mlir::Value matrix, Int row, Int head, Interval const &heads);
    Int load(mlir::Type type, Address from) { return emitter_.integer(emitter_.load(type, from)); }
    llvm::SmallVector<Address> rows_with_prefetch(Source const &from, Int first_key, std::int64_t count);

    void transpose_keys(Source const &from, Address to, Int first_key);
    void copy_key(Source const &from, Address to, Int key, Int first_byte);
    void write_keys(Source const &from, Address to, Interval const &keys);

    Int gather_channels(llvm::ArrayRef<Address> rows, Int first, std::int64_t lanes);
    void write_whole_words(Source const &from, Address words, Int first_key);
    void merge_words(Source const &from, Address words, Int first_key, Interval const &keys);
    void write_values(Source const &from, Address to, Interval const &keys);

    void transpose_scales(Source const &from, Address to, Int first_key, std::int64_t keys);
    void write_scales(Source const &from, Address to, Interval const &keys);

    CpuEmitter &emitter_;
    FillForm form_;
    spec::Dtype const &dtype_;
    Arguments const &arguments_;
    Int depth_, head_bytes_;
    spec::PageForm<Int> page_;
};

} // namespace nkjit::cpu
