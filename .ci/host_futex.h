/* Included ahead of tests/support/actor.c in the build for qemu-user. That file finds waiting
 * threads by the system call that /proc shows, and the kernel shows the host's number for it. */
#include <sys/syscall.h>

#undef SYS_futex
#define SYS_futex HOST_SYS_FUTEX
