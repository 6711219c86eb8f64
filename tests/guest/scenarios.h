/* What guest_host can do. Each takes the next word of the command line, which may be null. */
#pragma once

#include "product.h"

/* lifetime.c */
void fork_while_compiling(char const *);
void cancel_a_caller(char const *);
void exit_while_compiling(char const *milliseconds);
void outlive_the_main_thread(char const *);

/* state.c */
void compare_state(char const *);
void sweep_shapes(char const *);

/* watch.c */
void watch_system_calls(char const *offence);
