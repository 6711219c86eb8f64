// The kernels of one device, by key: a hash table whose entries are never moved or removed, so readers need nothing but
// acquiring loads. It stays small because the number of keys that share a generic form is capped.
#pragma once

#include "ir/spec/key.hpp"
#include "runtime/report.hpp"

#include <atomic>
#include <bit>
#include <memory>
#include <mutex>
#include <numeric>

namespace nkjit {

/// A key as the cache hashes and compares it.
using KeyWords = std::array<std::uint64_t, sizeof(spec::Key) / 8>;

/// Held through a whole miss on any device, so threads that miss together compile once.
extern constinit std::mutex miss_mutex;

/// It has no destructor, since other threads may still be inside a kernel at exit.
template <typename Kernel>
class KernelCache {
  public:
    /// The kernel for `key`, or its generic form once `spec::max_specialisations` other shapes have kernels of their
    /// own, or null. Takes no lock and allocates nothing.
    Kernel const *look_up(KeyWords const &key) const {
        if (Entry const *const exact = find(key)) return exact->kernel.load(std::memory_order_acquire);
        Entry const *const generic = find(generic_of(key));
        return generic && generic->is_full() ? generic->kernel.load(std::memory_order_acquire) : nullptr;
    }

    /// Adds what look_up() lacked, which `make(spec::Key, std::unique_ptr<Kernel> &)` supplies, returning a status.
    template <typename Make>
    nk_status_t serve_miss(KeyWords const &key, Make const &make, Kernel const *&kernel) {
        std::scoped_lock const lock(miss_mutex);
        kernel = look_up(key); // Whoever held the lock before may have compiled it.
        if (kernel) return nk_success_k;

        Entry *const found = find(generic_of(key));
        Entry &generic = found ? *found : insert(generic_of(key), nullptr);
        bool const specialise = key != generic.key && !generic.is_full();

        std::unique_ptr<Kernel> made;
        NKJIT_TRY(make(std::bit_cast<spec::Key>(specialise ? key : generic.key), made));
        if (specialise) {
            insert(key, made.get());
            ++generic.specialisations;
        } else {
            generic.kernel.store(made.get(), std::memory_order_release);
        }
        kernel = made.release();
        return nk_success_k;
    }

  private:
    struct Entry {
        KeyWords key;
        Entry *next;
        std::atomic<Kernel const *> kernel{nullptr};
        std::atomic<unsigned> specialisations{0}; // Counted in the generic key's entry, which may have no kernel yet.

        bool is_full() const { return specialisations.load() >= spec::max_specialisations; }
    };

    static constexpr unsigned bucket_bits = 10;

    static std::size_t bucket_of(KeyWords const &key) {
        // A sum of products by odd constants, which a processor works out side by side. Its top bits are well mixed.
        constexpr KeyWords factors{0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0xD6E8FEB86659FD93};
        static_assert(factors.back() != 0, "each word of the key needs a factor");
        return std::inner_product(key.begin(), key.end(), factors.begin(), std::uint64_t{0}) >> (64 - bucket_bits);
    }

    /// Word by word, as the key was stored: `==` would read it in vectors.
    static bool is_same(KeyWords const &first, KeyWords const &second) {
        for (std::size_t index = 0; index != first.size(); ++index)
            if (first[index] != second[index]) return false;
        return true;
    }

    static KeyWords generic_of(KeyWords const &key) {
        return std::bit_cast<KeyWords>(std::bit_cast<spec::Key>(key).generic());
    }

    Entry *find(KeyWords const &key) const {
        Entry *entry = buckets_[bucket_of(key)].load(std::memory_order_acquire);
        while (entry && !is_same(entry->key, key)) entry = entry->next;
        return entry;
    }

    /// Needs `miss_mutex`.
    Entry &insert(KeyWords const &key, Kernel const *kernel) {
        std::atomic<Entry *> &bucket = buckets_[bucket_of(key)];
        auto *const entry = new Entry{key, bucket.load(), kernel};
        bucket.store(entry, std::memory_order_release);
        return *entry;
    }

    std::array<std::atomic<Entry *>, 1U << bucket_bits> buckets_{};
};

} // namespace nkjit
