/* Takes each of its arguments as a step, and fails if one does. */
#include <numkong/jit.h>
#include <numkong/numkong.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Another JIT's, which must stay empty. The debugger fixes the names, and wants them exported. */
/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage) */
struct {
    nk_u32_t version, action;
    void *changed, *first;
} __jit_debug_descriptor = {1, 0, NULL, NULL};
void __jit_debug_register_code(void) { abort(); }
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage) */

static int multiply(int repeats) {
    enum { count = 64, depth = 96 };
    static nk_i8_t vectors[count][depth];
    static nk_i32_t dots[count][count];
    while (repeats--)
        if (nk_dots_symmetric_i8_best(vectors[0], count, depth, depth, dots[0], sizeof dots[0], 0, count, NULL, 0,
                                      nk_cap_serial_k, NULL))
            return 1;
    return 0;
}

/* The child takes the remaining steps. */
static int go_on_in_a_child(void) {
    int status = 0;
    pid_t const child = fork();
    if (child > 0) exit(waitpid(child, &status, 0) != child || status != 0);
    return child < 0;
}

static int take_step(char const *step) {
    if (!strcmp(step, "multiply")) return multiply(1);
    if (!strcmp(step, "spin")) return multiply(2000);
    if (!strcmp(step, "fork")) return go_on_in_a_child();
    if (!strcmp(step, "pid")) return printf("pid %d\n", (int)getpid()) < 0 || fflush(stdout);
    if (!strcmp(step, "wait")) return getchar() == EOF;
    return nk_jit_set(nk_jit_symbols_k, step) != nk_success_k;
}

int main(int count, char **arguments) {
    for (int index = 1; index < count; ++index)
        if (take_step(arguments[index])) return 1;
    /* A JIT that was loaded after the library would bind to whatever this finds. */
    return __jit_debug_descriptor.first || dlsym(RTLD_NEXT, "__jit_debug_descriptor");
}
