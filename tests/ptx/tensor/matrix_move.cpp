// ldmatrix, stmatrix and movmatrix
#include "tensor/element.hpp"
#include "tensor/families.hpp"

#include <cstring>

namespace ptx {
namespace {

/// Eight rows of 16 bytes. Laid over a register's 32 words, it gives each four lanes a row.
struct SmallMatrix {
    std::array<std::array<u16, 8>, 8> rows;

    static SmallMatrix in(Warp const &warp, Reg reg) {
        SmallMatrix matrix;
        std::memcpy(&matrix, warp.lanes(reg), sizeof matrix);
        return matrix;
    }
    void put(Warp const &warp, Reg reg) const { std::memcpy(warp.lanes(reg), this, sizeof *this); }
    void transpose() {
        for (int i = 0; i < 8; ++i)
            for (int j = 0; j < i; ++j) std::swap(rows[i][j], rows[j][i]);
    }
};

/// One lane names a row and others get it, so the whole warp makes the access.
std::byte *reach_row(Warp &warp, SharedOperand const &rows, int lane, u32 size, Access access) {
    u64 const address = rows.of(warp, lane);
    warp.block->shared.unwatched(lane, address, 16, 16);
    return warp.block->shared.access(warp, SharedMemory::whole_warp, address, size, 16, access);
}

std::size_t take_matrix_count(Decoder &d) { return d.expect("x1 x2 x4")[1] - '0'; }

Action decode_ldmatrix(Decoder &d) {
    d.require(75, 65);
    int packed_bits = 0;
    bool transposed = false;
    if (d.expect("m8n8 m8n16") == "m8n16") {
        require_variant(d, 100, 121, 86);
        d.expect("b8x16");
        packed_bits = d.expect("b4x16_p64 b6x16_p32")[1] - '0';
    } else {
        d.expect("b16");
        transposed = d.take("trans");
    }
    std::vector<Reg> const to = d.destinations(0, types::b32, take_matrix_count(d));
    SharedOperand const from(d, 1);
    return [=](Warp &warp) {
        std::array<SmallMatrix, 4> matrices; // A destination may hold the address.
        for (int lane = 0; lane < static_cast<int>(to.size()) * 8; ++lane) {
            std::byte const *bytes = reach_row(warp, from, lane, packed_bits ? packed_bits * 2 : 16, Access::read);
            auto *row = reinterpret_cast<u8 *>(matrices[lane / 8].rows[lane % 8].data());
            if (packed_bits)
                spread_elements(bytes, packed_bits, 0, row);
            else
                std::memcpy(row, bytes, 16);
        }
        for (std::size_t i = 0; i < to.size(); ++i) {
            if (transposed) matrices[i].transpose();
            matrices[i].put(warp, to[i]);
        }
        return Step::next;
    };
}

Action decode_stmatrix(Decoder &d) {
    d.require(90, 78);
    d.expect("m8n8");
    d.expect("b16");
    bool const transposed = d.take("trans");
    SharedOperand const to(d, 0);
    std::vector<Reg> const from = d.sources(1, types::b32, take_matrix_count(d));
    return [=](Warp &warp) {
        int lane = 0;
        for (Reg const reg : from) {
            SmallMatrix matrix = SmallMatrix::in(warp, reg);
            if (transposed) matrix.transpose();
            for (auto const &row : matrix.rows)
                std::memcpy(reach_row(warp, to, lane++, 16, Access::write), row.data(), 16);
        }
        return Step::next;
    };
}

Action decode_movmatrix(Decoder &d) {
    d.require(75, 78);
    for (char const *modifier : {"m8n8", "trans", "b16"}) d.expect(modifier);
    return [to = d.destination(0, types::b32), from = d.source(1, types::b32)](Warp &warp) {
        SmallMatrix matrix = SmallMatrix::in(warp, from);
        matrix.transpose();
        matrix.put(warp, to);
        return Step::next;
    };
}

} // namespace

Action decode_matrix_move(Decoder &d) {
    if (!d.is("ldmatrix stmatrix movmatrix")) return {};
    take_sync_aligned(d);
    if (d.is("ldmatrix")) return decode_ldmatrix(d);
    return d.is("stmatrix") ? decode_stmatrix(d) : decode_movmatrix(d);
}

} // namespace ptx
