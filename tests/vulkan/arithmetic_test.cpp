// The parts of the device that are plain arithmetic.
#include "runtime/devices/grid.hpp"
#include "runtime/devices/vulkan/free_list.hpp"

#include <catch2/catch.hpp>

using namespace nkjit;
using gpu::Grid;
using gpu::Slice;

TEST_CASE("a grid covers its window from the tile that holds its first column", "[host]") {
    spec::Launch const product{.tile_rows = 32, .tile_columns = 64, .depth_span = 1000};
    CHECK(gpu::grid_of(product, {{0, 32}, {0, 64}, 1000}) == Grid{1, 1, 1});
    CHECK(gpu::grid_of(product, {{0, 33}, {0, 65}, 1001}) == Grid{2, 2, 2});
    CHECK(gpu::grid_of(product, {{31, 63}, {63, 65}, 0}) == Grid{2, 1, 1});
    CHECK(gpu::grid_of(product, {{5, 6}, {640, 641}, 1}) == Grid{1, 1, 1});

    spec::Launch const pack{.tile_columns = 64, .depth_span = 1 << 15};
    CHECK(gpu::grid_of(pack, {{}, {100, 256}, 1 << 30}) == Grid{3, 1, 1 << 15});
}

TEST_CASE("slices cover each tile once, within the limits", "[host]") {
    CHECK(gpu::slices_of({65'535, 1, 1}, 65'535, 65'535) == std::vector<Slice>{{0, 0, 65'535, 1}});
    CHECK(gpu::slices_of({5, 4, 1}, 3, 2) ==
          std::vector<Slice>{{0, 0, 3, 2}, {3, 0, 2, 2}, {0, 2, 3, 2}, {3, 2, 2, 2}});
    CHECK(gpu::slices_of({UINT32_MAX, 1, 1}, INT32_MAX, 1).back() == Slice{UINT32_MAX - 1, 0, 1, 1});
}

TEST_CASE("freed ranges join their neighbours, in any order", "[host]") {
    std::array<std::uint64_t, 4> offsets{0, 10, 20, 30};
    do {
        vulkan::FreeList list(40);
        for (std::uint64_t const offset : {0, 10, 20, 30}) REQUIRE(list.take(10) == offset);
        REQUIRE(!list.take(1));
        for (std::uint64_t const offset : offsets) {
            REQUIRE(!list.is_all_free());
            list.give_back(offset, 10);
        }
        REQUIRE(list.is_all_free());
        REQUIRE(!list.take(41));
        REQUIRE(list.take(40) == 0);
    } while (std::ranges::next_permutation(offsets).found);
}
