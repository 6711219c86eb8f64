/* A library that links ours, as a host's plug-in would. */
#include "product.h"

#include <stdlib.h>

/* The dynamic loader holds its lock while this runs. */
__attribute__((constructor)) static void multiply_on_loading(void) {
    if (getenv("NKJIT_TEST_EAGER")) multiply_at(1);
}
