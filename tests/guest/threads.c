/* Threads that do everything at once, for ThreadSanitizer to watch. It runs in a folder that test_threads.py fills. */
#include "product.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { threads = 16, rounds = 48, depths = 16, head_depth = 16, tokens = 70 };

static pthread_barrier_t start;
static nk_jit_kv_cache_t *cache;
static char bundle[1 << 20];
static nk_size_t bundle_bytes;

/* Relaxed, or it would order the threads, and hide their races. */
static atomic_uint kernels_needed;
static void need_kernels(unsigned count) { atomic_fetch_add_explicit(&kernels_needed, count, memory_order_relaxed); }

static void change_settings(unsigned turn) {
    static struct {
        nk_jit_setting_t setting;
        char const *values[2];
    } const changes[] = {{nk_jit_bundles_k, {"listed.bundle", ""}},
                         {nk_jit_cache_k, {"./cache", NULL}},
                         {nk_jit_cache_limit_k, {"1G", "2G"}},
                         {nk_jit_compile_k, {"auto", NULL}},
                         {nk_jit_log_k, {"1", "0"}},
                         {nk_jit_manifest_k, {"used.manifest", ""}},
                         {nk_jit_symbols_k, {"gdb", ""}}};
    for (size_t index = 0; index != sizeof changes / sizeof *changes; ++index) {
        SUCCEED(nk_jit_set(changes[index].setting, changes[index].values[turn % 2]));
        REQUIRE(strlen(nk_jit_get(changes[index].setting)) < 4096);
    }
}

static void load_bundles(unsigned turn) {
    SUCCEED(turn % 2 ? nk_jit_load_bundle("loaded.bundle") : nk_jit_load_bundle_from_memory(bundle, bundle_bytes));
}

static void fail_in_own_words(unsigned thread) {
    char path[32];
    snprintf(path, sizeof path, "absent-%u.bundle", thread);
    REQUIRE(nk_jit_load_bundle(path) == nk_missing_library_k);
    REQUIRE(strstr(nk_jit_last_error(), path));
}

static void append(unsigned segment) {
    static nk_i8_t const keys[tokens][head_depth];
    SUCCEED(nk_jit_kv_cache_append(cache, segment, keys, head_depth, keys, head_depth, tokens, NULL));
    need_kernels(1);
}

static void *do_everything(void *number) {
    unsigned const thread = (uintptr_t)number;
    pthread_barrier_wait(&start);
    for (unsigned round = 0; round != rounds; ++round) {
        unsigned const turn = thread + round;
        nk_u64_t const hits = counted(nk_jit_hits_k);
        switch (turn % 5) {
        case 0: change_settings(turn); break;
        case 1: load_bundles(turn); break;
        case 2: fail_in_own_words(thread); break;
        case 3: append(thread); break;
        default: SUCCEED(nk_jit_kv_cache_truncate(cache, thread, 0, NULL));
        }
        multiply_at(1 + (thread / 2 + round) % depths); /* Two threads come to each depth together. */
        need_kernels(2);
        REQUIRE(counted(nk_jit_hits_k) >= hits);
    }
    return NULL;
}

static void *truncate_first_segment(void *unused) {
    SUCCEED(nk_jit_kv_cache_truncate(cache, 0, 1, NULL));
    return unused;
}

/* Two threads on one segment, which jit.h forbids. Both accesses are inside the runtime. */
static void race(void) {
    append(0);
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, truncate_first_segment, NULL) == 0);
    nk_size_t length = 0;
    SUCCEED(nk_jit_kv_cache_length(cache, 0, &length));
    pthread_join(other, NULL);
}

static void share_everything(void) {
    FILE *const file = fopen("copied.bundle", "rb");
    REQUIRE(file);
    bundle_bytes = fread(bundle, 1, sizeof bundle, file);
    fclose(file);

    pthread_t started[threads];
    pthread_barrier_init(&start, NULL, threads);
    for (uintptr_t thread = 0; thread != threads; ++thread)
        REQUIRE(pthread_create(&started[thread], NULL, do_everything, (void *)thread) == 0);
    for (unsigned thread = 0; thread != threads; ++thread) pthread_join(started[thread], NULL);
    printf("{\"needed\": %u, \"hits\": %d, \"bundle_loads\": %d, \"disk_loads\": %d, \"compiles\": %d}\n",
           kernels_needed, (int)counted(nk_jit_hits_k), (int)counted(nk_jit_bundle_loads_k),
           (int)counted(nk_jit_disk_loads_k), (int)counted(nk_jit_compiles_k));
}

int main(int count, char **arguments) {
    static char pack[1 << 18];
    SUCCEED(nk_jit_kv_cache_reserve(nk_i8_k, 1, head_depth, (nk_size_t)threads * tokens, threads, tokens, pack,
                                    sizeof pack, &cache, nk_cap_any_k, NULL));
    if (count > 1 && strcmp(arguments[1], "race") == 0)
        race();
    else
        share_everything();
    return nk_jit_kv_cache_close(cache);
}
