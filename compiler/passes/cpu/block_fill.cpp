// Finds the pages that a pack or an append writes. The heads of a page go together, since they share their rows.
#include "compiler/passes/cpu/block_fill.hpp"

#include "compiler/passes/cpu/page_writer.hpp"

namespace nkjit::cpu {
namespace {

using Directory = spec::DirectoryForm<Int>;
using spec::page_keys;

class FillBlocking {
  public:
    FillBlocking(FillForm const &form, CpuTarget const &target, Arguments const &arguments)
        : emitter_(form.grid, target), form_(form), arguments_(arguments), cache_(address_of(form.cache)),
          writer_(emitter_, form, arguments) {}

    void pack(tile::PackSegmentsOp grid) {
        Int const segments = emitter_.integer(grid.getSegments()), heads = emitter_.integer(grid.getHeads());
        PackSize const size(sum_over(segments, [&](Int segment) { return length(grid, segment); }), segments);
        Pages const pages{cache_ + size.pages_offset, size.page_count};
        Int const has_first_task =
            equal(emitter_.integer(grid.getTasks().getDefiningOp<tile::RangeOp>().getBegin()), 0);
        emitter_.when(has_first_task, [&] {
            Int const taken = write_directory(grid, size);
            emitter_.loop("head", heads, 1, [&](Int head) {
                emitter_.clear(page_at(pages, head, taken), (pages.count - taken) * writer_.page_bytes());
            });
        });

        Interval const tasks = clipped_tasks(emitter_, grid);
        emitter_.when(tasks.begin < tasks.end, [&] {
            Int const first = tasks.begin / heads;
            Int const before = sum_over(first, [&](Int segment) { return ceil_div(length(grid, segment), page_keys); });
            auto const pack_segment = [&](Int segment, mlir::ValueRange carried) {
                Int const first_page = emitter_.integer(carried[0]), keys = length(grid, segment);
                Interval const own{max(tasks.begin - segment * heads, 0), min(tasks.end - segment * heads, heads)};
                write_pages(pages, {keys.like(0), keys}, entry(address_of(grid.getKeyOffsets()), segment), own,
                            [&](Int index) { return first_page + index; });
                return Values{first_page + ceil_div(keys, page_keys)};
            };
            emitter_.fold("segment", first, ceil_div(tasks.end, heads), 1, before.value(), pack_segment);
        });
    }

    void extend(tile::ExtendSegmentOp grid) {
        auto const field = [&](std::int64_t offset) {
            return emitter_.integer(emitter_.load(emitter_.getI64Type(), cache_ + offset));
        };
        Directory const directory(field(offsetof(spec::CacheHeader, segments)));
        Pages const pages{cache_ + field(offsetof(spec::CacheHeader, pages_offset)),
                          field(offsetof(spec::CacheHeader, page_count))};
        Int const first_entry = entry(cache_ + directory.table_offsets, emitter_.integer(grid.getSegment()));
        Interval const keys = Interval::of(emitter_, grid.getKeys().getDefiningOp<tile::RangeOp>());
        Int const zero = emitter_.constant(0);
        write_pages(pages, keys, zero - keys.begin, {zero, emitter_.integer(grid.getHeads())},
                    [&](Int index) { return entry(cache_ + directory.table, first_entry + index); });
    }

  private:
    struct Pages {
        Address first;
        Int count; // For each head.
    };

    Address address_of(mlir::Value parameter) { return emitter_.address(arguments_.words(parameter).address); }
    Address page_at(Pages const &pages, Int head, Int page) {
        return pages.first + (head * pages.count + page) * writer_.page_bytes();
    }
    Int entry(Address array, Int index) {
        mlir::Value const word = emitter_.load(emitter_.getI32Type(), array + index * Directory::entry_bytes);
        return resized(emitter_.integer(word), 64);
    }
    void set_entry(Address array, Int index, Int value) {
        emitter_.store(resized(value, 32), array + index * Directory::entry_bytes);
    }

    Int length(tile::PackSegmentsOp grid, Int segment) {
        Address const offsets = address_of(grid.getKeyOffsets()), lengths = address_of(grid.getKeyLengths());
        auto const slots = [&] {
            Int const begin = entry(offsets, segment);
            return Values{entry(offsets, segment + 1) - begin};
        };
        auto const given = [&] { return Values{entry(lengths, segment)}; };
        return emitter_.integer(emitter_.either(emitter_.is_set(lengths), given, slots)[0]);
    }

    Int sum_over(Int segments, llvm::function_ref<Int(Int)> term) {
        auto const add = [&](Int segment, mlir::ValueRange sum) {
            return Values{emitter_.integer(sum[0]) + term(segment)};
        };
        return emitter_.integer(emitter_.fold("segment", segments, 1, segments.like(0).value(), add)[0]);
    }

    /// And the header. Gives the count of pages that the segments take.
    Int write_directory(tile::PackSegmentsOp grid, PackSize const &size) {
        Int const segments = emitter_.integer(grid.getSegments()), zero = emitter_.constant(0);
        Values const header =
            header_words(*form_.dtype, emitter_.target().capability(), emitter_.integer(grid.getHeads()),
                         emitter_.integer(form_.depth), segments, size);
        for (std::int64_t index = 0; index != std::ssize(header); ++index)
            emitter_.store(header[index], cache_ + 8 * index);

        Directory const directory(segments);
        Address const offsets = address_of(grid.getKeyOffsets());
        set_entry(cache_ + Directory::key_offsets, zero, zero); // With no segments, there need be no offsets to read.
        emitter_.when(emitter_.is_set(offsets), [&] {
            emitter_.loop("segment", segments + 1, 1, [&](Int segment) {
                set_entry(cache_ + Directory::key_offsets, segment, entry(offsets, segment));
            });
        });
        auto const list = [&](Int segment, mlir::ValueRange carried) {
            Int const first_page = emitter_.integer(carried[0]), keys = length(grid, segment);
            set_entry(cache_ + directory.key_lengths, segment, keys);
            set_entry(cache_ + directory.table_offsets, segment, first_page);
            return Values{first_page + ceil_div(keys, page_keys)};
        };
        Int const taken = emitter_.integer(emitter_.fold("segment", segments, 1, zero.value(), list)[0]);
        set_entry(cache_ + directory.table_offsets, segments, taken);
        emitter_.loop("entry", (size.pages_offset - directory.table) / Directory::entry_bytes, 1, [&](Int index) {
            set_entry(cache_ + directory.table, index, select(index < size.page_count, index, zero));
        });
        return taken;
    }

    /// Key k of a segment comes from row `row_of_first` + k, and goes to page `page_of(k / page_keys)`.
    void write_pages(Pages const &pages, Interval const &keys, Int row_of_first, Interval const &heads,
                     llvm::function_ref<Int(Int)> page_of) {
        bool const from_start = mlir::isZeroInteger(keys.begin.value());
        auto const write_heads = [&](Int start) {
            Int const page = page_of(start / page_keys);
            Interval const own{from_start ? keys.begin : max(keys.begin - start, 0), min(keys.end - start, page_keys)};
            emitter_.loop("head", heads.begin, heads.end, page.like(1), [&](Int head) {
                writer_.write(page_at(pages, head, page), own, row_of_first + start, head, heads);
            });
        };
        emitter_.loop("start", round_down(keys.begin, page_keys), keys.end, keys.end.like(page_keys), write_heads);
    }

    CpuEmitter emitter_;
    FillForm form_;
    Arguments const &arguments_;
    Address cache_;
    PageWriter writer_;
};

} // namespace

void block_fill(FillForm const &form, CpuTarget const &target, Arguments const &arguments) {
    FillBlocking blocking(form, target, arguments);
    if (auto const grid = mlir::dyn_cast<tile::PackSegmentsOp>(form.grid))
        blocking.pack(grid);
    else
        blocking.extend(mlir::cast<tile::ExtendSegmentOp>(form.grid));
}

} // namespace nkjit::cpu
