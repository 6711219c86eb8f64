/* A program that the library is a guest in. Its first argument picks a scenario. */
#include "scenarios.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void multiply_up_to(char const *depth) {
    for (nk_size_t each = 1; each <= strtoul(depth, NULL, 10); ++each) multiply_at(each);
    printf("%d compiled\n", (int)counted(nk_jit_compiles_k));
}

static void count_devices(char const *unused) {
    (void)unused;
    nk_size_t count = 0;
    (void)nk_vulkan_count_devices(&count);
    printf("%d\n", (int)count);
}

static struct {
    char const *name;
    void (*run)(char const *);
} const scenarios[] = {
    {"multiply", multiply_up_to}, {"devices", count_devices},     {"fork", fork_while_compiling},
    {"cancel", cancel_a_caller},  {"exit", exit_while_compiling}, {"outlive", outlive_the_main_thread},
    {"state", compare_state},     {"shapes", sweep_shapes},       {"watch", watch_system_calls}};

int main(int count, char **arguments) {
    for (size_t index = 0; count > 1 && index != sizeof scenarios / sizeof *scenarios; ++index)
        if (strcmp(arguments[1], scenarios[index].name) == 0) {
            scenarios[index].run(arguments[2]);
            return EXIT_SUCCESS;
        }
    return EXIT_FAILURE;
}
