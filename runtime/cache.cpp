// A hash table whose entries are never moved or removed, so readers need nothing but acquiring loads. It stays small
// because the number of keys that share a generic form is capped.
#include "runtime/cache.hpp"

#include "runtime/compile.hpp"
#include "runtime/os/thread.hpp"

#include <atomic>
#include <mutex>
#include <numeric>

namespace nkjit {
namespace {

struct Entry {
    KeyWords key;
    Entry *next;
    std::atomic<Image const *> kernel{nullptr};
    std::atomic<unsigned> specialisations{0}; // Counted in the generic key's entry, which may have no kernel yet.
};

constexpr unsigned bucket_bits = 10;

// Nothing here is destroyed at exit, when other threads may still be inside a kernel.
constinit std::array<std::atomic<Entry *>, 1U << bucket_bits> buckets{};

/// Held through a whole miss, so threads that miss together compile once.
constinit std::mutex writer;

/// A child has only the thread that forked. Had another been compiling, the child would inherit our lock and LLVM's
/// with nobody to release them, so a fork waits for the compile to end.
[[gnu::constructor]] void hold_forks_during_misses() {
    os::around_fork([] { writer.lock(); }, [] { writer.unlock(); });
}

std::atomic<Entry *> &bucket_of(KeyWords const &key) {
    // A sum of products by odd constants, which a processor works out side by side. Its top bits are well mixed.
    constexpr KeyWords factors{0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0xD6E8FEB86659FD93};
    static_assert(factors.back() != 0, "each word of the key needs a factor");
    std::uint64_t const hash = std::inner_product(key.begin(), key.end(), factors.begin(), std::uint64_t{0});
    return buckets[hash >> (64 - bucket_bits)];
}

/// Word by word, as the key was stored: `==` would read it in vectors.
bool is_same(KeyWords const &first, KeyWords const &second) {
    for (std::size_t index = 0; index != first.size(); ++index)
        if (first[index] != second[index]) return false;
    return true;
}

Entry *find(KeyWords const &key) {
    Entry *entry = bucket_of(key).load(std::memory_order_acquire);
    while (entry && !is_same(entry->key, key)) entry = entry->next;
    return entry;
}

KeyWords generic_of(KeyWords const &key) { return std::bit_cast<KeyWords>(std::bit_cast<spec::Key>(key).generic()); }

bool is_full(Entry const &generic) { return generic.specialisations.load() >= spec::max_specialisations; }

Image const *look_up(KeyWords const &key) {
    if (Entry const *const exact = find(key)) return exact->kernel.load(std::memory_order_acquire);
    Entry const *const generic = find(generic_of(key));
    return generic && is_full(*generic) ? generic->kernel.load(std::memory_order_acquire) : nullptr;
}

/// Needs `writer`.
Entry &insert(KeyWords const &key, Image const *kernel) {
    std::atomic<Entry *> &bucket = bucket_of(key);
    auto *const entry = new Entry{key, bucket.load(), kernel};
    bucket.store(entry, std::memory_order_release);
    return *entry;
}

nk_status_t serve_miss(KeyWords const &key, Image const *&kernel) {
    std::scoped_lock const lock(writer);
    kernel = look_up(key); // Whoever held the lock before may have compiled it.
    if (kernel) return nk_success_k;

    Entry *const found = find(generic_of(key));
    Entry &generic = found ? *found : insert(generic_of(key), nullptr);
    bool const specialise = key != generic.key && !is_full(generic);

    std::unique_ptr<Image> compiled;
    NKJIT_TRY(compile(std::bit_cast<spec::Key>(specialise ? key : generic.key), compiled));
    if (specialise) {
        insert(key, compiled.get());
        ++generic.specialisations;
    } else {
        generic.kernel.store(compiled.get(), std::memory_order_release);
    }
    kernel = compiled.release();
    return nk_success_k;
}

/// Only a miss can throw, so this is where exceptions stop on their way to a C caller.
[[gnu::cold, gnu::noinline]] nk_status_t try_serve_miss(KeyWords const &key, Image const *&kernel) noexcept {
    try {
        return serve_miss(key, kernel);
    } catch (std::logic_error const &error) {
        return fail(nk_missing_kernel_k, "the compiler's output cannot be loaded, which is a bug: ", error.what());
    } catch (std::exception const &error) {
        return fail(nk_bad_alloc_k, "the system refused what a new kernel needs: ", error.what());
    }
}

} // namespace

nk_status_t find_or_compile(KeyWords const &key, Image const *&kernel) noexcept {
    kernel = look_up(key);
    return kernel ? nk_success_k : try_serve_miss(key, kernel);
}

} // namespace nkjit
