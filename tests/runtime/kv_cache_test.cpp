// The bookkeeping of the cache that grows.
#include "tests/support/allocations.hpp"
#include "tests/support/attention_calls.hpp"
#include "tests/support/fresh_process.hpp"

#include <future>
#include <random>

using namespace nkjit::test;

namespace {

/// Three segments that share five pages. The calls of attention read it.
struct Cache : AttentionCalls {
    static constexpr nk_size_t token_capacity = 150, segment_capacity = 200, page_count = 5;
    static constexpr std::size_t table_at = 172;

    Buffer memory{1, size_of_cache(), {.gap = 1}}; // At an odd address.
    nk_jit_kv_cache_t *handle = nullptr;

    Cache() {
        packed = memory.data();
        succeed(reserve(memory.size()));
    }
    ~Cache() { nk_jit_kv_cache_close(handle); }
    Cache(Cache const &) = delete;

    nk_size_t size_of_cache() const {
        nk_size_t bytes = 0;
        succeed(
            nk_jit_kv_cache_size(dtype, key_heads, depth, token_capacity, segments, segment_capacity, mask, &bytes));
        return bytes;
    }
    nk_status_t reserve(nk_size_t bytes) {
        nk_jit_kv_cache_close(handle);
        return nk_jit_kv_cache_reserve(dtype, key_heads, depth, token_capacity, segments, segment_capacity, packed,
                                       bytes, &handle, mask, nullptr);
    }
    nk_status_t open(Buffer const &bytes, std::size_t missing = 0) {
        nk_jit_kv_cache_close(handle);
        packed = bytes.data();
        return nk_jit_kv_cache_open(dtype, packed, bytes.size() - missing, &handle, mask, nullptr);
    }

    /// Adds the rows from `first` on.
    nk_status_t append(nk_size_t segment, nk_size_t count, std::size_t first = 0) const {
        return nk_jit_kv_cache_append(handle, segment, key_rows.codes.row(first), key_stride,
                                      value_rows.codes.row(first), value_stride, count, nullptr);
    }
    nk_status_t truncate(nk_size_t segment, nk_size_t kept) const {
        return nk_jit_kv_cache_truncate(handle, segment, kept, nullptr);
    }
    nk_size_t ask(decltype(&nk_jit_kv_cache_room) query, nk_size_t segment) const {
        nk_size_t answer = 0;
        succeed(query(handle, segment, &answer));
        return answer;
    }
    nk_size_t length(nk_size_t segment) const { return ask(nk_jit_kv_cache_length, segment); }
    nk_size_t room(nk_size_t segment) const { return ask(nk_jit_kv_cache_room, segment); }

    /// For each segment, the rows that it should hold.
    using Model = std::array<std::vector<std::size_t>, 3>;

    bool attends_like_a_fresh_pack(Model const &model) {
        Buffer const all_keys(page_count * 64, key_heads * depth * 2),
            all_values(page_count * 64, key_heads * depth * 2);
        std::array<nk_u32_t, 4> offsets{};
        for (std::size_t segment = 0, next = 0; segment != model.size(); offsets[++segment] = next)
            for (std::size_t const row : model[segment]) {
                std::memcpy(all_keys.row(next), key_rows.codes.row(row), key_heads * depth * 2);
                std::memcpy(all_values.row(next++), value_rows.codes.row(row), key_heads * depth * 2);
            }
        Buffer const fresh(1, 2 * memory.size());
        succeed(NKJIT_ATTENTION(pack)(key_heads, depth, offsets.data(), nullptr, segments, all_keys.data(),
                                      all_keys.stride(), all_values.data(), all_values.stride(), fresh.data(), 0, huge,
                                      nullptr));
        void *const grown = std::exchange(packed, fresh.data());
        succeed(forward());
        std::pair const wanted{outputs.bytes(), logs.bytes()};
        packed = grown;
        succeed(forward());
        return wanted == std::pair{outputs.bytes(), logs.bytes()};
    }
};

} // namespace

TEST_CASE_METHOD(Cache, "a cache follows random appends, truncations and copies", "[attention]") {
    std::mt19937 random(5); // NOLINT(bugprone-random-generator-seed)
    Model model;
    std::array<int, 2> refusals{};
    for (int step = 0; step != 400; ++step) {
        CAPTURE(step);
        std::size_t const segment = random() % 3, count = random() % 2 ? 1 : random() % 90,
                          first = random() % (91 - count);
        std::vector<std::size_t> &rows = model[segment];
        std::size_t free_pages = page_count;
        for (auto const &held : model) free_pages -= (held.size() + 63) / 64;
        std::size_t const fit = std::min(((rows.size() + 63) / 64 + free_pages) * 64, segment_capacity) - rows.size();
        REQUIRE(room(segment) == fit);

        if (random() % 6 == 0) {
            rows.resize(random() % 2 ? 0 : random() % (rows.size() + 1));
            succeed(truncate(segment, rows.size()));
        } else if (count <= fit) {
            succeed(append(segment, count, first));
            for (std::size_t row = first; row != first + count; ++row) rows.push_back(row);
        } else {
            bool const is_too_long = rows.size() + count > segment_capacity;
            auto const before = memory.bytes();
            refused(append(segment, count), is_too_long ? bad_dimensions : nk_bad_alloc_k,
                    is_too_long ? "has a capacity of 200" : "has room for " + std::to_string(fit) + " more");
            REQUIRE((memory.bytes() == before));
            ++refusals[is_too_long];
        }
        if (step % 7 == 0) succeed(open(memory = Buffer(memory.bytes())));
        REQUIRE(length(segment) == rows.size());
        REQUIRE(attends_like_a_fresh_pack(model));
    }
    CHECK(std::ranges::min(refusals) > 0);
}

TEST_CASE_METHOD(Cache, "a cache holds its capacity however the tokens fall", "[attention]") {
    for (nk_size_t first = 0; first <= 90; ++first)
        for (nk_size_t const second : {1, 64, 65}) {
            for (nk_size_t const segment : {0, 1, 2}) succeed(truncate(segment, 0));
            succeed(append(0, first));
            succeed(append(1, second));
            REQUIRE(first + second + room(2) >= token_capacity);
        }
}

TEST_CASE_METHOD(Cache, "threads grow and free their own segments at once", "[attention]") {
    auto const churn = [&](std::size_t segment) {
        for (int round = 0; round != 3000; ++round) {
            succeed(truncate(segment, 0));
            succeed(append(segment, 1, segment));
        }
    };
    std::array threads{std::async(std::launch::async, churn, 0), std::async(std::launch::async, churn, 1)};
    churn(2);
    for (std::future<void> &thread : threads) thread.get();
    CHECK(room(0) == 191);
    succeed(open(memory)); // It refuses a page that is in two segments.
    CHECK(attends_like_a_fresh_pack({{{0}, {1}, {2}}}));
}

TEST_CASE_METHOD(Cache, "a cache's calls refuse bad arguments and change nothing", "[attention]") {
    succeed(append(1, 64));
    auto const before = memory.bytes();
    nk_size_t answer = 7;
    refused(append(3, 1), bad_dimensions, "segment is 3");
    refused(append(1, huge), bad_dimensions, "holds 64 tokens");
    refused(truncate(3, 0), bad_dimensions, "segment is 3");
    refused(truncate(1, 65), bad_dimensions, "length is 65, but may be at most the 64");
    refused(truncate(1, over_32_bits), bad_dimensions, "length is 4294967296");
    refused(nk_jit_kv_cache_append(handle, 1, keys, 128, nullptr, 128, 1, nullptr), bad_dimensions, "values is null");
    refused(nk_jit_kv_cache_append(handle, 1, keys, 127, values, 128, 2, nullptr), bad_dimensions, "key_stride is 127");
    refused(nk_jit_kv_cache_length(nullptr, 0, &answer), bad_dimensions, "cache is null");
    refused(nk_jit_kv_cache_room(handle, 0, nullptr), bad_dimensions, "token_count is null");
    refused(nk_jit_kv_cache_size(nk_f32_k, 1, 1, 1, 1, 1, mask, &answer), nk_missing_kernel_k, "has attention: bf16");
    refused(nk_jit_kv_cache_size(dtype, 1, 0, 1, 1, 1, mask, &answer), bad_dimensions, "depth is 0");
    refused(nk_jit_kv_cache_size(dtype, 1, 1, huge, 1, 1, mask, &answer), bad_dimensions, "token_capacity is");
    refused(nk_jit_kv_cache_size(dtype, 1, 1, 1, 1 << 16, 1 << 16, mask, &answer), bad_dimensions,
            "segment_count x segment_capacity is 4294967296");
    CHECK(std::array{answer, length(1), room(0)} == std::array<nk_size_t, 3>{7, 64, 200});
    refused(reserve(memory.size() - 1), bad_dimensions, "bytes is");
    CHECK(!handle);
    CHECK((memory.bytes() == before));
}

TEST_CASE_METHOD(Cache, "opening a cache refuses one that is cut short, damaged or cannot grow", "[attention]") {
    succeed(append(0, 70));
    succeed(append(2, 1));
    auto const refuses = [&](std::size_t offset, nk_u32_t value, std::string const &words) {
        Buffer const copy(memory.bytes());
        overwrite(copy, offset, value);
        refused(open(copy), nk_pack_mismatch_k, words);
        CHECK(!handle);
    };
    refuses(8, 2, "newer than");
    refuses(12, nk_f16_k, "holds f16");
    refuses(132, 500, "table entries for 3 segments of up to 500");
    refuses(136, 401, "offset 2 does not fit");
    refuses(160, 5, "offset 1 does not fit");
    refuses(148, 201, "segment 1 has 201 keys");
    refuses(table_at, page_count, "past the 5");
    refuses(table_at + 4, 2, "page 2 is in its table twice");
    refused(open(memory, 1), bad_dimensions, "of the cache that its header describes");
    refused(open(Buffer(1, 127)), bad_dimensions, "128 of a header");
    packed = stored.data();
    succeed(pack());
    refused(open(stored), nk_pack_mismatch_k, "cannot grow");
}

TEST_CASE("an append that finds no kernel gives its pages back") {
    in_fresh_process({"NUMKONG_JIT_COMPILE=never"}, [] {
        Cache const cache;
        auto const before = cache.memory.bytes();
        for (int tries = 0; tries != 3; ++tries) CHECK(cache.append(0, 90) == nk_missing_kernel_k);
        CHECK(std::array{cache.length(0), cache.room(0)} == std::array{nk_size_t{0}, Cache::segment_capacity});
        CHECK((cache.memory.bytes() == before));
    });
}

TEST_CASE("decoding from a cache compiles once, and then allocates nothing") {
    auto const log = in_fresh_process({}, [] {
        Cache const cache;
        auto const allocations_of_step = [&] {
            std::size_t const before = allocation_count();
            for (nk_status_t const status :
                 {cache.truncate(1, 0), cache.append(1, 2), cache.append(0, 1), cache.forward()})
                succeed(status);
            return allocation_count() - before;
        };
        REQUIRE(allocations_of_step() > 0);
        while (cache.room(0) != 0) REQUIRE(allocations_of_step() == 0);
        CHECK(cache.length(0) == Cache::segment_capacity);
    });
    if (log) CHECK(log->count("numkong-jit: compiled") == 2);
}
