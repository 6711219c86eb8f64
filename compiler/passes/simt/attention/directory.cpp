#include "compiler/passes/simt/attention/directory.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt::attention {

using Header = spec::CacheHeader;

Directory::Directory(Group &group)
    : group_(group), start_(group.address_of(group.form.grid.getCache())),
      page_form_(*group.form.problem.dtype, group.depth), page_count_(field(offsetof(Header, page_count))),
      table_entries_(field(offsetof(Header, table_entries))),
      pages_offset_(group.integer(
          LoadOp::create(group.emitter, group.emitter.getI64Type(), start_ + offsetof(Header, pages_offset), false))),
      form_(field(offsetof(Header, segments))),
      segments_(select(is_sound(),
                       min(field(offsetof(Header, segments)), group.rows_of(group.form.grid.getQueryOffsets()) - 1),
                       start_.like(0))) {}

Int Directory::field(std::size_t offset) const {
    return widen(group_.load_word(start_ + static_cast<std::int64_t>(offset)));
}

Int Directory::is_sound() const {
    constexpr auto magic = std::bit_cast<std::array<std::uint32_t, 2>>(spec::cache_magic);
    Int const is_ours = equal(field(0), magic[0]) & equal(field(sizeof(magic[0])), magic[1]) &
                        equal(field(offsetof(Header, version)), spec::cache_version) &
                        equal(field(offsetof(Header, dtype)), group_.form.problem.dtype->code);
    Int const has_shape = equal(field(offsetof(Header, heads)), group_.key_heads) &
                          equal(field(offsetof(Header, depth)), widen(group_.depth));
    Int const bytes = group_.rows_of(group_.form.grid.getCache());
    Int const room = (bytes - pages_offset_) / (group_.key_heads * widen(page_form_.bytes()));
    return is_ours & has_shape & equal(pages_offset_, form_.pages_offset(table_entries_)) & (pages_offset_ <= bytes) &
           (page_count_ <= room);
}

Int Directory::keys(Int segment) const {
    Int const keys =
        min(group_.load_entry(start_ + form_.key_lengths, segment), min(page_count_, table_entries_) * spec::page_keys);
    // The host bounds them only where it has spans to count.
    return group_.schedule.span_steps != 0 ? keys : min(keys, spec::gpu_index_limit);
}

SegmentPages Directory::pages(Int segment) const {
    Int const bytes = widen(page_form_.bytes()), last_entry = table_entries_ - 1;
    Int const first_entry = min(group_.load_entry(start_ + form_.table_offsets, segment), last_entry);
    return {start_ + form_.table + first_entry * spec::DirectoryForm<Int>::entry_bytes,
            narrow(last_entry - first_entry), start_ + pages_offset_ + group_.key_head * page_count_ * bytes,
            narrow(page_count_ - 1), page_form_.bytes()};
}

Int SegmentPages::with(Group &group, Int key) const {
    auto const lesser = [&](Int left, Int right) {
        return widen(group.integer(mlir::arith::MinUIOp::create(group.emitter, left.value(), right.value())));
    };
    Int const number = group.load_word(entries + lesser(key / spec::page_keys, last_entry) * sizeof(std::uint32_t));
    return first_page + lesser(number, last_page) * widen(page_bytes);
}

} // namespace nkjit::simt::attention
