#include "filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/support.h"

#ifndef SYS_poll
enum { SYS_poll = -1, SYS_epoll_wait = -1 };
#endif

#define CALL(name) \
    { #name, SYS_##name }
static const struct {
    const char *name;
    int number;
} known[] = {CALL(brk),
             CALL(clock_gettime),
             CALL(clone),
             CALL(clone3),
             CALL(close),
             CALL(epoll_create1),
             CALL(epoll_ctl),
             CALL(epoll_pwait),
             CALL(epoll_wait),
             CALL(eventfd2),
             CALL(exit),
             CALL(fcntl),
             CALL(fstat),
             CALL(futex),
             CALL(getcpu),
             CALL(getpid),
             CALL(getpriority),
             CALL(getrandom),
             CALL(getsockopt),
             CALL(gettid),
             CALL(ioctl),
             CALL(madvise),
             CALL(mmap),
             CALL(mprotect),
             CALL(mremap),
             CALL(munmap),
             CALL(newfstatat),
             CALL(openat),
             CALL(poll),
             CALL(ppoll),
             CALL(prctl),
             CALL(read),
             CALL(recvmsg),
             CALL(restart_syscall),
             CALL(rseq),
             CALL(rt_sigaction),
             CALL(rt_sigpending),
             CALL(rt_sigprocmask),
             CALL(rt_sigreturn),
             CALL(rt_sigtimedwait),
             CALL(sched_getaffinity),
             CALL(sched_getparam),
             CALL(sched_getscheduler),
             CALL(sched_setaffinity),
             CALL(sched_setscheduler),
             CALL(sched_yield),
             CALL(sendto),
             CALL(set_robust_list),
             CALL(setpriority),
             CALL(tgkill),
             CALL(timerfd_create),
             CALL(timerfd_settime),
             CALL(write)};

static struct sock_filter program[256] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
static unsigned short length = 1;

static void append(struct sock_filter instruction) {
    assert_true(length < COUNT_OF(program));
    program[length++] = instruction;
}

void allow_call(int number) {
    append((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1));
    append((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
}

static void allow_name(const char *name) {
    for (int i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(known[i].name, name) != 0) continue;
        allow_call(known[i].number);
        return;
    }
    fail_msg("%s is missing from the table in %s", name, __FILE__);
}

void allow_row(const char *label) {
    FILE *page = fopen(HOSTING_PAGE, "re");
    assert_non_null(page);
    int rows = 0;
    for (char line[2048]; fgets(line, sizeof line, page) != NULL;) {
        if (line[0] != '|' || strncmp(line + 2, label, strlen(label)) != 0) continue;
        rows++;
        char *names = strtok(strchr(line + 1, '|'), "|");
        for (char *name = strtok(names, " `"); name != NULL; name = strtok(NULL, " `"))
            allow_name(name);
    }
    (void)fclose(page);
    assert_int_equal(rows, 1);
}

static void install(struct sock_fprog filter) {
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

void install_filter(void) {
    append((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS));
    install((struct sock_fprog){length, program});
}

void refuse_call(int number) {
    struct sock_filter refusal[] = {program[0],
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    install((struct sock_fprog){COUNT_OF(refusal), refusal});
}
