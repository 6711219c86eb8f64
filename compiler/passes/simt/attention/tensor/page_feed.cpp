// The keys or the values of a cache. A page has them piece by piece, as a panel does, so a part is 16 bytes of it.
#include "compiler/passes/simt/attention/tensor/feed.hpp"
#include "compiler/passes/simt/attention/tensor/pairs.hpp"
#include "compiler/passes/simt/bytes.hpp"

#include <numeric>

namespace nkjit::simt::attention::tensor {
namespace {

using spec::page_keys;
constexpr std::int64_t piece_bytes = Memory::piece_bytes, word_bytes = sizeof(std::uint32_t);
constexpr std::int64_t piece_words = Memory::piece_words;

/// A place is the first key's number in its page, and then the address of each page.
class PageFeed : public Feed {
  public:
    PageFeed(Team const &own_team, Crew own_crew, Side side, tile::Plane plane)
        : Feed(own_team, own_crew, side, *own_team.group.form.problem.dtype),
          plane_(plane == tile::Plane::keys ? page_.keys : page_.values) {
        lines_are_channels = plane == tile::Plane::values;
        unsigned const lines = lines_are_channels ? channel_count : index_count,
                       length = lines_are_channels ? index_count : channel_count;
        layout = {piece_bytes, 8 * piece_bytes, lines * Memory::piece_bytes};
        // Neighbours take neighbouring lines, and the crew takes from one page at a time.
        unsigned const down = std::gcd(std::gcd(lines, crew.size), unsigned{page_keys});
        deal({lines, length / codes_}, {down, crew.size / down}, codes_ / Memory::piece_elements, crew.member % down,
             crew.member / down);
    }

    Values locate(Int first) const override {
        Values place{index_count < page_keys ? first % page_keys : first.like(0)};
        for (std::int64_t key = 0; key < index_count; key += page_keys)
            place.push_back(team.pages.with(group, min(first + key, narrow(team.tile.keys) - 1)));
        return place;
    }

    bool suits_bulk_copies() const override { return copies() && !is_padded; }

    void copy_in_bulk(mlir::ValueRange place, Int to, nvvm::Mbarrier signal) const override {
        std::int64_t const keys = std::min<std::int64_t>(index_count, page_keys), pieces = channel_count / codes_;
        std::int64_t const runs = lines_are_channels || index_count == page_keys ? 1 : pieces;
        Int const first = integer(place[0]);
        signal.arrive_expecting(group.word(index_count * pieces * piece_bytes));
        for (std::int64_t key = 0; key < index_count; key += page_keys) {
            Int const skipped = lines_are_channels ? first * pieces : first;
            Int const from = integer(place[1 + key / page_keys]) + widen(plane_.codes + skipped * piece_bytes);
            for (std::int64_t run = 0; run != runs; ++run)
                nvvm::copy_bulk(to + (lines_are_channels ? key * pieces : run * index_count + key) * piece_bytes,
                                from + run * page_keys * piece_bytes, group.word(keys * pieces / runs * piece_bytes),
                                signal);
        }
    }

  private:
    Int integer(mlir::Value value) const { return emitter.integer(value); }

    Int channel_of(Part part) const { return lines_are_channels ? line_of(part) : number_of(part) * codes_; }
    Int key_of(Part part) const { return lines_are_channels ? number_of(part) * codes_ : line_of(part); }
    Int is_within_depth(Part part) const override { return channel_of(part) < group.depth; }

    Int page_with(mlir::ValueRange place, Int key) const {
        return select(key < page_keys, integer(place[1]), integer(place.back()));
    }

    /// The part of the same invocation that has the same place in the first page, and the page that `part` is in.
    std::pair<Part, Int> in_page(mlir::ValueRange place, Part part) const {
        if (!lines_are_channels)
            return {{part.lines % page_keys, part.parts}, integer(place[1 + part.lines / page_keys])};
        std::int64_t const page_parts = page_keys / codes_;
        return {{part.lines, part.parts % page_parts}, page_with(place, key_of(part))};
    }

    /// Of the invocation's first part, in its page.
    Int first_key(mlir::ValueRange place) const { return integer(place[0]) + key_of({}) % page_keys; }

    Int codes_address(mlir::ValueRange place, Part part) const override {
        auto const [own, page] = in_page(place, part);
        Int const lines = lines_are_channels ? page_.channels : group.word(page_keys);
        Int const first =
            lines_are_channels ? first_key(place) / codes_ * lines + own_line : own_part * lines + first_key(place);
        return page + widen(plane_.codes + first * piece_bytes) + widen((lines * own.parts + own.lines) * piece_bytes);
    }

    /// A key's part has a byte for each block, and a channel's has one for each key.
    unsigned scale_words() const {
        if (!dtype.block) return 0;
        return lines_are_channels ? codes_ / word_bytes : std::max(codes_ / dtype.block, 1U);
    }
    unsigned loaded_words() const override { return piece_words + scale_words(); }

    Values load(mlir::ValueRange place, Part part) const override {
        Values words = load_aligned(codes_address(place, part), piece_bytes);
        if (!dtype.block) return words;
        auto const [own, page] = in_page(place, part);
        Int const key = first_key(place) + (lines_are_channels ? own.parts * codes_ : own.lines);
        Int const scales = page + widen(plane_.scales + channel_of(part) / dtype.block * page_keys + key);
        for (std::int64_t index = 0; words.size() != loaded_words(); ++index)
            words.append(lines_are_channels ? load_aligned(scales + index * piece_bytes, piece_bytes)
                                            : Values{group.load_byte(scales + index * page_keys)});
        return words;
    }

    Values decode(mlir::ValueRange loaded) const override {
        mlir::ValueRange const codes = loaded.drop_front(piece_words);
        return decode_to_pairs(
            emitter, loaded.take_front(piece_words), dtype, operand, group.target, [&](unsigned element) {
                if (!lines_are_channels)
                    return decode_scales(integer(codes[element / dtype.block]), 0, 0, dtype, group.target);
                unsigned const byte = element % word_bytes;
                return decode_scales(integer(codes[element / word_bytes]), byte, byte + 1, dtype, group.target);
            });
    }

    mlir::Value tensor_scale(mlir::ValueRange place, Int index) const override {
        Int const key = integer(place[0]) + index % page_keys;
        return group.load_float(page_with(place, index) + widen(plane_.tensor_scales + key * float_bytes));
    }

    spec::PageForm<Int> const &page_ = team.tile.directory.page_form();
    spec::PlaneForm<Int> const &plane_;
    unsigned const codes_ = piece_codes(dtype); // In a part.
};

} // namespace

std::unique_ptr<Feed> Feed::of_plane(Team const &team, Crew crew, Side side, tile::Plane plane) {
    return std::make_unique<PageFeed>(team, crew, side, plane);
}

} // namespace nkjit::simt::attention::tensor
