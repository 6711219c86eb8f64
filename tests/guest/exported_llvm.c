/* Stands in for a program that links an LLVM of its own statically, and exports it with no symbol versions. */
#include <stdlib.h>

/* NOLINTBEGIN(misc-use-internal-linkage): exporting them is the point. */
void write_text(void) __asm__("_ZN4llvm11raw_ostream5writeEPKcm");
void make_context(void) __asm__("_ZN4llvm11LLVMContextC1Ev");
/* NOLINTEND(misc-use-internal-linkage) */

void write_text(void) { abort(); }
void make_context(void) { abort(); }
