/* What the host programs ask of the library. Each function ends the process if it gets a wrong answer. */
#pragma once

#include <numkong/jit.h>
#include <numkong/numkong.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define SUCCEED(call) REQUIRE((call) == nk_success_k)

_Noreturn void give_up(char const *file, int line, char const *condition);

/* Any CPU capability, or Vulkan if NKJIT_TEST_GROUP says so. */
nk_capability_t group_under_test(void);

/* Packs and multiplies integers, which takes two kernels, and checks every cell. It is no cancellation point. */
void multiply(nk_size_t rows, nk_size_t columns, nk_size_t depth);

/* The same with few rows and columns, so that only a new depth needs a new kernel. */
void multiply_at(nk_size_t depth);

nk_u64_t counted(nk_jit_counter_t counter);
