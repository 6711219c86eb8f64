/* What the library leaves behind in a process. */
#include "scenarios.h"

#include <dirent.h>
#include <fenv.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int count_entries(char const *path) {
    DIR *const folder = opendir(path);
    REQUIRE(folder);
    int count = 0;
    while (readdir(folder)) ++count;
    closedir(folder);
    return count;
}

static void ignore(int signal) { (void)signal; }

/* One line, so that a test can compare two. */
static void print_state(void) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal != NSIG; ++signal) {
        struct sigaction action = {0};
        if (sigaction(signal, NULL, &action) == 0)
            printf("%d:%p/%x/%d ", signal, (void *)action.sa_handler, action.sa_flags, sigismember(&blocked, signal));
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    mode_t const mask = umask(0);
    umask(mask);
    char folder[4096];
    printf("stack=%p rounding=%d traps=%d locale=%s umask=%o folder=%s descriptors=%d", stack.ss_sp, fegetround(),
           fegetexcept(), setlocale(LC_ALL, NULL), mask, getcwd(folder, sizeof folder), count_entries("/proc/self/fd"));
#ifdef __x86_64__
    printf(" mxcsr=%x", __builtin_ia32_stmxcsr() & ~FE_ALL_EXCEPT & ~2U); /* All but the flags. */
#endif
    for (char **variable = environ; *variable; ++variable) printf(" %p", (void *)*variable);
    putchar('\n');
}

/* Nothing is at its default, or putting it back there would go unseen. */
void compare_state(char const *unused) {
    (void)unused;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGINT, ignore);
    setlocale(LC_ALL, "C.UTF-8");
    umask(027);
    fesetround(FE_UPWARD);
    feenableexcept(FE_ALL_EXCEPT);

    print_state();
    multiply_at(1);
    print_state();
}

static void print_use(void) {
    FILE *const maps = fopen("/proc/self/maps", "r");
    REQUIRE(maps);
    unsigned long code = 0, mappings = 0;
    for (char line[8192], *rest = NULL; fgets(line, sizeof line, maps); ++mappings) {
        unsigned long const begin = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (rest[3] == 'x') code += end - begin; /* A line starts like "7f00-7f80 r-xp". */
    }
    fclose(maps);
    struct mallinfo2 const heap = mallinfo2();
    printf("{\"heap\": %zu, \"code\": %lu, \"mappings\": %lu, \"descriptors\": %d, \"compiles\": %d}\n",
           heap.uordblks + heap.hblkhd, code, mappings, count_entries("/proc/self/fd"),
           (int)counted(nk_jit_compiles_k));
}

/* The three periods share no factor, so no shape comes twice. */
void sweep_shapes(char const *unused) {
    (void)unused;
    for (nk_size_t shape = 1; shape <= 10000; ++shape) {
        multiply(1 + shape % 7, 1 + shape % 37, 1 + shape % 1009);
        if (shape % 1000 == 0) print_use();
    }
}
