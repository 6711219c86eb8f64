/* Stands in for jemalloc, a sanitizer, or whatever else takes the place of the C library's allocator. */
#include <errno.h>
#include <malloc.h>

/* NOLINTNEXTLINE(misc-use-internal-linkage): exporting it is the point. */
int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    *memory = memalign(alignment, bytes);
    return *memory ? 0 : ENOMEM;
}
