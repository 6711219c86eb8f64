#include "product.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void give_up(char const *file, int line, char const *condition) {
    fprintf(stderr, "%s:%d: %s does not hold. The last error is: %s\n", file, line, condition, nk_jit_last_error());
    _Exit(EXIT_FAILURE);
}

nk_capability_t group_under_test(void) {
    char const *const group = getenv("NKJIT_TEST_GROUP");
    return group && strcmp(group, "vulkan") == 0 ? nk_cap_vulkan_k : nk_cap_any_k;
}

static void *allocate(nk_size_t bytes) {
    void *memory = NULL;
    SUCCEED(nk_memory_allocate_unified_best(bytes, &memory, group_under_test(), NULL));
    return memory;
}

static void release(void *memory, nk_size_t bytes) {
    SUCCEED(nk_memory_free_unified_best(memory, bytes, group_under_test(), NULL));
}

void multiply(nk_size_t rows, nk_size_t columns, nk_size_t depth) {
    nk_capability_t const mask = group_under_test();
    nk_size_t const stride = (depth + 15) / 16 * 16, cells = (columns + 3) / 4 * 4; /* As a GPU aligns rows. */
    nk_size_t const operand_bytes = (rows + columns) * stride, result_bytes = rows * cells * sizeof(nk_i32_t);
    nk_size_t pack_bytes = 0;
    SUCCEED(nk_dots_pack_size_i8_best(columns, depth, mask, &pack_bytes));
    nk_i8_t *const a = allocate(operand_bytes), *const b = a + rows * stride;
    nk_i32_t *const c = allocate(result_bytes);
    void *const pack = allocate(pack_bytes);
    for (nk_size_t index = 0; index != operand_bytes; ++index) a[index] = (nk_i8_t)(index * 37 % 251);

    SUCCEED(nk_dots_pack_i8_best(b, columns, depth, stride, pack, 0, columns, mask, NULL));
    SUCCEED(nk_dots_packed_i8_best(a, pack, c, rows, columns, depth, stride, cells * sizeof *c, NULL, 0, mask, NULL));
    SUCCEED(nk_stream_synchronize_best(mask, NULL));
    for (nk_size_t row = 0; row != rows; ++row)
        for (nk_size_t column = 0; column != columns; ++column) {
            nk_i32_t dot = 0;
            for (nk_size_t step = 0; step != depth; ++step) dot += a[row * stride + step] * b[column * stride + step];
            REQUIRE(c[row * cells + column] == dot);
        }
    release(a, operand_bytes);
    release(c, result_bytes);
    release(pack, pack_bytes);
}

void multiply_at(nk_size_t depth) { multiply(1, 3, depth); }

nk_u64_t counted(nk_jit_counter_t counter) {
    nk_u64_t count = 0;
    SUCCEED(nk_jit_count(counter, &count));
    return count;
}
