#include "compiler/passes/simt/attention/directory.hpp"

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
    return group_.widen(group_.load_word(start_ + static_cast<std::int64_t>(offset)));
}

Int Directory::is_sound() const {
    constexpr auto magic = std::bit_cast<std::array<std::uint32_t, 2>>(spec::cache_magic);
    Int const is_ours = equal(field(0), magic[0]) & equal(field(sizeof(magic[0])), magic[1]) &
                        equal(field(offsetof(Header, version)), spec::cache_version) &
                        equal(field(offsetof(Header, dtype)), group_.form.problem.dtype->code);
    Int const has_shape = equal(field(offsetof(Header, heads)), group_.key_heads) &
                          equal(field(offsetof(Header, depth)), group_.widen(group_.depth));
    Int const bytes = group_.rows_of(group_.form.grid.getCache());
    Int const room = (bytes - pages_offset_) / (group_.key_heads * group_.widen(page_form_.bytes()));
    return is_ours & has_shape & equal(pages_offset_, form_.pages_offset(table_entries_)) & (pages_offset_ <= bytes) &
           (page_count_ <= room);
}

Int Directory::keys(Int segment) const {
    return min(group_.load_entry(start_ + form_.key_lengths, segment),
               min(page_count_, table_entries_) * spec::page_keys);
}

Int Directory::page(Int segment, Int key) const {
    Int const entry = group_.load_entry(start_ + form_.table_offsets, segment) + group_.widen(key / spec::page_keys);
    Int const number = min(group_.load_entry(start_ + form_.table, min(entry, table_entries_ - 1)), page_count_ - 1);
    return start_ + pages_offset_ + (group_.key_head * page_count_ + number) * group_.widen(page_form_.bytes());
}

} // namespace nkjit::simt::attention
