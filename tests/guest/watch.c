/* Has the system end this program, with SIGSYS, at the first system call that a guest must not make. A look at the
   process afterwards would miss what was done only for a moment. */
#include "scenarios.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define KILL BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

/* Forbids `call` where the bits `mask` of one argument are `value`. */
#define FORBID(call, argument, mask, value)                                                                            \
    LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4), LOAD(args[argument]),                                   \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), KILL

enum { write_and_execute = PROT_WRITE | PROT_EXEC };

static struct sock_filter rules[] = {
    FORBID(SYS_mmap, 2, write_and_execute, write_and_execute),
    FORBID(SYS_mprotect, 2, write_and_execute, write_and_execute),
    FORBID(SYS_pkey_mprotect, 2, write_and_execute, write_and_execute),
    FORBID(SYS_memfd_create, 0, 0, 0), /* It could give a page a second, writable, address. */
    FORBID(SYS_openat, 2, O_CLOEXEC, 0),
    FORBID(SYS_execve, 0, 0, 0),
    FORBID(SYS_rt_sigaction, 0, ~31U, 0), /* The C library keeps the signals just above for its threads. */
    FORBID(SYS_chdir, 0, 0, 0),
    FORBID(SYS_umask, 0, 0, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

/* Shows that the rules bite. */
static void commit(char const *offence) {
    void *const page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (strcmp(offence, "mmap") == 0) REQUIRE(mmap(NULL, 1, write_and_execute, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (strcmp(offence, "mprotect") == 0) mprotect(page, 1, PROT_READ | write_and_execute);
    if (strcmp(offence, "open") == 0) open(".", O_RDONLY);
    if (strcmp(offence, "signal") == 0) signal(SIGSEGV, SIG_DFL);
}

void watch_system_calls(char const *offence) {
    struct sock_fprog const program = {sizeof rules / sizeof *rules, rules};
    REQUIRE(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    if (offence) {
        commit(offence);
        return;
    }
    for (nk_size_t depth = 1; depth <= 3; ++depth) multiply_at(depth);
    REQUIRE(counted(nk_jit_compiles_k) && counted(nk_jit_disk_loads_k) && counted(nk_jit_bundle_loads_k));
}
