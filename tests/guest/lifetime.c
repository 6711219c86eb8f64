/* Threads and processes that start and end at awkward moments. */
#include "scenarios.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_t start(void *(*run)(void *), void *argument) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static void *join(pthread_t thread) {
    void *result = NULL;
    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}

/* The depth that the other thread is to reach, and the one that it is at. */
static atomic_int allowed, begun;

enum { forks = 6 };

static void *compile_in_step(void *unused) {
    for (int depth = 1; depth <= forks; ++depth) {
        while (allowed < depth) usleep(100);
        begun = depth;
        multiply_at(depth);
    }
    return unused;
}

/* The first fork meets the loading of LLVM, and the others each meet a compile at another point. */
void fork_while_compiling(char const *unused) {
    (void)unused;
    pthread_t const other = start(compile_in_step, NULL);
    for (int turn = 1; turn <= forks; ++turn) {
        allowed = turn;
        while (begun < turn) usleep(100);
        usleep(1000 * (forks - turn));
        pid_t const child = fork();
        if (child == 0) {
            alarm(120);
            nk_u64_t const before = counted(nk_jit_compiles_k);
            multiply_at(turn);
            multiply_at(100 + turn);
            REQUIRE(counted(nk_jit_compiles_k) > before);
            exit(EXIT_SUCCESS); /* With all of its handlers. */
        }
        int status = -1;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    join(other);
}

/* With a cancellation pending, the first cancellation point inside any call would end the thread there. With
   traps on, so would the first inexact result. */
static void *call_while_cancelled(void *finished) {
    pthread_cancel(pthread_self());
    feenableexcept(FE_ALL_EXCEPT);
    multiply_at(1);
    multiply_at(2);
    REQUIRE(nk_jit_load_bundle("absent.bundle") == nk_missing_library_k);
    REQUIRE(nk_cpu_capabilities_enabled(NULL) == nk_unexpected_dimensions_k);
    SUCCEED(nk_jit_set(nk_jit_manifest_k, "used.manifest"));
    SUCCEED(nk_jit_set(nk_jit_bundles_k, "absent.bundle"));
    *(int *)finished = 1;
    pthread_testcancel();
    return NULL;
}

void cancel_a_caller(char const *unused) {
    (void)unused;
    int finished = 0;
    REQUIRE(join(start(call_while_cancelled, &finished)) == PTHREAD_CANCELED);
    REQUIRE(finished);
    multiply_at(3);
}

static void *compile_until_refused(void *unused) {
    static nk_i8_t const vectors[64];
    nk_i32_t dot;
    begun = 1;
    for (nk_size_t depth = 1;; depth = depth % sizeof vectors + 1) {
        nk_status_t const status =
            nk_dots_symmetric_i8_best(vectors, 1, depth, depth, &dot, sizeof dot, 0, 1, NULL, 0, nk_cap_any_k, NULL);
        if (status == nk_missing_library_k) return unused;
        SUCCEED(status);
    }
}

void exit_while_compiling(char const *milliseconds) {
    start(compile_until_refused, NULL);
    while (!begun) usleep(100);
    usleep(1000 * strtoul(milliseconds, NULL, 10));
}

static void *compile_after(void *main_thread) {
    join(*(pthread_t *)main_thread);
    multiply_at(2);
    puts("finished");
    return NULL;
}

/* The end of the main thread is not the end of the process. */
void outlive_the_main_thread(char const *unused) {
    (void)unused;
    static pthread_t main_thread;
    main_thread = pthread_self();
    multiply_at(1);
    start(compile_after, &main_thread);
    pthread_exit(NULL);
}
