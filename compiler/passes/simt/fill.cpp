// Finds the page that a workgroup writes. The host cannot read a pack's lengths, so two spans add them up in the carry:
// the first over chunks of segments, and the second up to each segment. The third span writes the pages.
#include "compiler/passes/simt/fill.hpp"

#include "compiler/passes/simt/bytes.hpp"
#include "compiler/passes/simt/page_writer.hpp"
#include "ir/spec/chips.hpp"

namespace nkjit::simt {
namespace {

using Directory = spec::DirectoryForm<Int>;
using spec::page_keys;

/// With the 2^23 segments that the runtime allows, no invocation loops more than 2^15 + 2^8 times.
constexpr std::int64_t chunk_segments = 256;
/// With two more tiles than segments, that is room for a word for each segment and two for each chunk.
constexpr unsigned carry_bytes = 8;

Int entry(Int array, Int index) { return resized(load_integer(array + index * Directory::entry_bytes), 64); }

void set_entry(Int array, Int index, Int value) {
    store_aligned(resized(value, 32).value(), array + index * Directory::entry_bytes, Directory::entry_bytes);
}

class PackProgram {
  public:
    PackProgram(FillForm const &form, spec::Capability const &capability, Arguments const &arguments)
        : emitter_(form.grid), form_(form), grid_(mlir::cast<tile::PackSegmentsOp>(form.grid)), capability_(capability),
          arguments_(arguments), writer_(emitter_, form, capability, arguments), cache_(address_of(form.cache)),
          segments_(emitter_.integer(grid_.getSegments())), heads_(emitter_.integer(grid_.getHeads())),
          has_first_task_(equal(emitter_.integer(grid_.getTasks().getDefiningOp<tile::RangeOp>().getBegin()), 0)),
          tokens_(emitter_.integer(CarryOp::create(emitter_, emitter_.getI64Type()))),
          first_pages_(tokens_ + Directory::entry_bytes),
          chunks_(first_pages_ + (segments_ + 1) * Directory::entry_bytes) {}

    LaunchAttr emit() {
        Int const span = position(emitter_, Position::span), head = place(Position::tile_y);
        Int const page = place(Position::tile_x), index = page * PageWriter::invocations + place(Position::invocation);
        emitter_.when(equal(head, 0), [&] {
            emitter_.when(equal(span, 0) & (index * chunk_segments < segments_), [&] { sum_chunk(index); });
            emitter_.when(equal(span, 1) & (index <= segments_), [&] { list_segment(index); });
        });
        emitter_.when(equal(span, 2), [&] {
            PackSize const size(entry(tokens_, page.like(0)), segments_);
            auto const write = [&](Int number) { write_page(number, head, size); };
            emitter_.when((page < size.page_count) & fits(size), [&] {
                if (spec::chip_of(capability_))
                    emitter_.loop("page", page, size.page_count, place(Position::workgroups), write);
                else
                    write(page);
            });
        });
        return LaunchAttr::get(emitter_.getContext(), {1, 1}, /*depth_span=*/1, PageWriter::invocations,
                               /*subgroup=*/0, carry_bytes);
    }

  private:
    struct Sums {
        Int tokens, pages;
    };

    Int place(Position which) { return resized(position(emitter_, which), 64); }
    Int address_of(mlir::Value parameter) { return emitter_.integer(arguments_.words(parameter).address); }
    Int rows_of(mlir::Value parameter) { return emitter_.integer(arguments_.words(parameter).rows); }

    Int entry_or(Int array, Int index, Int exists, Int otherwise) {
        Int const readable = exists & ~equal(array, 0);
        mlir::Value const found =
            LoadOrOp::create(emitter_, emitter_.getI32Type(), readable, array + index * Directory::entry_bytes,
                             emitter_.zero(emitter_.getI32Type()));
        return select(readable, resized(emitter_.integer(found), 64), otherwise);
    }

    Int first_row(Int segment) {
        return entry_or(address_of(grid_.getKeyOffsets()), segment, segment <= segments_, segment.like(0));
    }

    /// Nobody has checked the arrays, so it is cut to its slots and to the matrices. It is 0 past the last segment.
    Int length(Int segment) {
        Int const rows = min(rows_of(form_.keys), rows_of(form_.values));
        Int const end = min(first_row(segment + 1), rows);
        Int const slots = max(end - first_row(segment), 0);
        return min(entry_or(address_of(grid_.getKeyLengths()), segment, segment < segments_, slots), slots);
    }

    /// Whether the pages lie within the bytes that the runtime gives as the cache's rows.
    Int fits(PackSize const &size) {
        Int const room = rows_of(form_.cache) - size.pages_offset;
        return (room >= 0) & (size.page_count <= room / max(heads_ * writer_.page_bytes(), 1));
    }

    /// SPIR-V leaves the results of a loop that never runs undefined.
    Sums add_up(Sums initial, Interval const &indices, llvm::function_ref<Sums(Int)> term) {
        Values const before{initial.tokens, initial.pages};
        auto const add = [&](Int index, mlir::ValueRange known) {
            Sums const next = term(index);
            return Values{emitter_.integer(known[0]) + next.tokens, emitter_.integer(known[1]) + next.pages};
        };
        Values const after = emitter_.either(
            indices.begin < indices.end,
            [&] { return emitter_.fold("index", indices.begin, indices.end, 1, before, add); },
            [&] { return Values(before); });
        return {emitter_.integer(after[0]), emitter_.integer(after[1])};
    }

    Sums add_segments(Sums initial, Interval const &segments) {
        return add_up(initial, segments, [&](Int segment) {
            Int const keys = length(segment);
            return Sums{keys, ceil_div(keys, page_keys)};
        });
    }

    void sum_chunk(Int chunk) {
        Int const first = chunk * chunk_segments, zero = chunk.like(0);
        Sums const sums = add_segments({zero, zero}, {first, min(first + chunk_segments, segments_)});
        set_entry(chunks_, chunk * 2, sums.tokens);
        set_entry(chunks_, chunk * 2 + 1, sums.pages);
    }

    /// The one past the last segment knows the totals.
    void list_segment(Int segment) {
        Int const zero = segment.like(0);
        Sums const chunks = add_up({zero, zero}, {zero, segment / chunk_segments}, [&](Int chunk) {
            return Sums{entry(chunks_, chunk * 2), entry(chunks_, chunk * 2 + 1)};
        });
        Sums const before = add_segments(chunks, {round_down(segment, chunk_segments), segment});
        set_entry(first_pages_, segment, before.pages);
        emitter_.when(equal(segment, segments_), [&] { set_entry(tokens_, zero, before.tokens); });
        emitter_.when(has_first_task_, [&] {
            Directory const directory(segments_);
            set_entry(cache_ + Directory::key_offsets, segment, first_row(segment));
            set_entry(cache_ + directory.table_offsets, segment, before.pages);
            emitter_.when(segment < segments_,
                          [&] { set_entry(cache_ + directory.key_lengths, segment, length(segment)); });
            emitter_.when(equal(segment, segments_), [&] { write_header(PackSize(before.tokens, segments_)); });
        });
    }

    /// And the zeros after the table.
    void write_header(PackSize const &size) {
        Values const header =
            header_words(*form_.dtype, capability_, heads_, emitter_.integer(form_.depth), segments_, size);
        for (std::int64_t index = 0; index != std::ssize(header); ++index)
            StoreOp::create(emitter_, header[index], cache_ + 8 * index, /*byte=*/false);
        Int const table = Directory(segments_).table;
        emitter_.when(fits(size), [&] {
            emitter_.loop("entry", size.page_count, (size.pages_offset - table) / Directory::entry_bytes, table.like(1),
                          [&](Int index) { set_entry(cache_ + table, index, index.like(0)); });
        });
    }

    /// The last one that starts at or before a page. For a page that none takes, that is one past them all.
    Int segment_of(Int page) {
        return last_where({page.like(0), segments_ + 1},
                          [&](Int segment) { return entry(first_pages_, segment) <= page; });
    }

    void write_page(Int page, Int head, PackSize const &size) {
        emitter_.when(has_first_task_ & equal(head | place(Position::invocation), 0),
                      [&] { set_entry(cache_ + Directory(segments_).table, page, page); });
        Int const segment = segment_of(page);
        Int const in_window = clipped_tasks(emitter_, grid_).contains(segment * heads_ + head);
        emitter_.when((head < heads_) & (in_window | (has_first_task_ & equal(segment, segments_))), [&] {
            Int const start = (page - entry(first_pages_, segment)) * page_keys;
            Int const keys = resized(min(max(length(segment) - start, 0), page_keys), 32);
            writer_.write(cache_ + size.pages_offset + (head * size.page_count + page) * writer_.page_bytes(),
                          {keys.like(0), keys}, first_row(segment) + start, head);
        });
    }

    Emitter emitter_;
    FillForm form_;
    tile::PackSegmentsOp grid_;
    spec::Capability const &capability_;
    Arguments const &arguments_;
    PageWriter writer_;
    Int cache_, segments_, heads_, has_first_task_;
    Int tokens_, first_pages_, chunks_; // Arrays in the carry.
};

LaunchAttr emit_append(FillForm const &form, spec::Capability const &capability, Arguments const &arguments) {
    auto grid = mlir::cast<tile::ExtendSegmentOp>(form.grid);
    Emitter emitter(grid);
    PageWriter writer(emitter, form, capability, arguments);
    Int const cache = emitter.integer(arguments.words(form.cache).address);
    auto const field = [&](std::int64_t offset) { return load_integer(cache + offset, 64); };
    Directory const directory(field(offsetof(spec::CacheHeader, segments)));
    Interval const keys = Interval::of(emitter, grid.getKeys().getDefiningOp<tile::RangeOp>());

    Int const head = resized(position(emitter, Position::tile_y), 64);
    Int const index = keys.begin / page_keys + resized(position(emitter, Position::tile_x), 64);
    Int const first_entry = entry(cache + directory.table_offsets, emitter.integer(grid.getSegment()));
    Int const page = entry(cache + directory.table, first_entry + index);
    Int const pages = cache + field(offsetof(spec::CacheHeader, pages_offset));
    Int const start = index * page_keys;
    writer.write(pages + (head * field(offsetof(spec::CacheHeader, page_count)) + page) * writer.page_bytes(),
                 {resized(max(keys.begin - start, 0), 32), resized(min(keys.end - start, page_keys), 32)},
                 start - keys.begin, head);
    return LaunchAttr::get(emitter.getContext(), {1, page_keys}, /*depth_span=*/1, PageWriter::invocations,
                           /*subgroup=*/0, /*carry_bytes=*/0);
}

} // namespace

LaunchAttr emit_fill(FillForm const &form, spec::Capability const &capability, Arguments const &arguments) {
    if (mlir::isa<tile::ExtendSegmentOp>(form.grid)) return emit_append(form, capability, arguments);
    return PackProgram(form, capability, arguments).emit();
}

} // namespace nkjit::simt
