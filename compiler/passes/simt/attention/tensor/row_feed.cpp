// The query rows of a matrix of tokens. A part is what becomes one piece.
#include "compiler/passes/filling.hpp"
#include "compiler/passes/simt/attention/tensor/feed.hpp"
#include "compiler/passes/simt/attention/tensor/pairs.hpp"
#include "compiler/passes/simt/bytes.hpp"
#include "compiler/passes/simt/operand.hpp"

#include <numeric>

namespace nkjit::simt::attention::tensor {
namespace {

constexpr std::int64_t piece_bytes = Memory::piece_bytes, elements = Memory::piece_elements;

/// A place is the first row.
class RowFeed : public Feed {
  public:
    RowFeed(Team const &own_team, Crew own_crew, Side side, mlir::Value matrix)
        : Feed(own_team, own_crew, side, tile::memory_dtype(matrix.getType())), words_(group.arguments.words(matrix)) {
        Schedule const &schedule = team.schedule;
        unsigned const pieces = channel_count / Memory::piece_elements;
        keeps_share = side == Side::owned && schedule.reads_pieces();
        if (keeps_share) {
            deal({schedule.each.rows, pieces}, {Schedule::block, team.order.sharer_count}, 1, team.in_tile(0),
                 team.sharer);
            return;
        }
        // Neighbours take neighbouring pieces of a row, which must go to different banks.
        unsigned const across = std::gcd(schedule.slice / Memory::piece_elements, 8U);
        unsigned const width = schedule.is_async() ? across * piece_bytes : piece_bytes;
        layout = {width, 8 * width, (index_count + schedule.spare_lines()) * width};
        deal({index_count, pieces}, {crew.size / across, across}, 1, crew.member / across, crew.member % across);
    }

    Values locate(Int first) const override { return {first}; }

  private:
    Int integer(mlir::Value value) const { return emitter.integer(value); }
    Int is_within_depth(Part part) const override { return number_of(part) * elements < group.depth; }

    HeadOffsets row_offsets(mlir::ValueRange place, Part part) const {
        OwnedTile const &tile = team.tile;
        Int const row = min(integer(place[0]) + line_of(part), tile.rows_end() - 1);
        return head_offsets(words_, dtype, tile.token_of(row), tile.head_of(row), widen(group.depth));
    }

    Int codes_address(mlir::ValueRange place, Part part) const override {
        return integer(words_.address) + widen(own_part * bytes_) + row_offsets(place, part).codes +
               part.parts * bytes_;
    }

    unsigned loaded_words() const override { return bytes_ / sizeof(std::uint32_t) + (dtype.block ? 1 : 0); }

    /// A caller need align those only to their elements.
    Values load_floats(Int address) const {
        auto const load_by = [&](std::int64_t size) {
            Values words;
            for (std::int64_t byte = 0; byte != bytes_; byte += size) words.append(load_aligned(address + byte, size));
            return words;
        };
        return emitter.either(
            is_aligned(integer(words_.address) | integer(words_.stride), piece_bytes),
            [&] { return load_by(piece_bytes); }, [&] { return load_by(float_bytes); });
    }

    Values load(mlir::ValueRange place, Part part) const override {
        Int const address = codes_address(place, part);
        if (bytes_ > piece_bytes) return load_floats(address);
        Values words = load_aligned(address, bytes_);
        if (dtype.block)
            words.push_back(group.load_byte(integer(words_.scales) + row_offsets(place, part).scales +
                                            widen(number_of(part) * elements / dtype.block)));
        return words;
    }

    Values decode(mlir::ValueRange loaded) const override {
        Values words = loaded.drop_back(dtype.block ? 1 : 0);
        if (bytes_ > piece_bytes) {
            for (mlir::Value &word : words) word = floats_of(integer(word));
            return round_to_pairs(emitter, words, operand, group.target);
        }
        for (mlir::Value &word : words) word = arrange_codes(integer(word), dtype);
        return decode_to_pairs(emitter, words, dtype, operand, group.target, [&](unsigned /*element*/) {
            return decode_scales(integer(loaded.back()), 0, 0, dtype, group.target);
        });
    }

    mlir::Value tensor_scale(mlir::ValueRange /*place*/, Int /*index*/) const override {
        return load_tensor_scale(integer(words_.tensor_scale));
    }

    OperandValues const words_;
    std::int64_t const bytes_ = dtype.bytes(elements); // Of a part.
};

} // namespace

std::unique_ptr<Feed> Feed::of_rows(Team const &team, Crew crew, Side side, mlir::Value matrix) {
    return std::make_unique<RowFeed>(team, crew, side, matrix);
}

} // namespace nkjit::simt::attention::tensor
