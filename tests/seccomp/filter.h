/* A seccomp filter made from the table in docs/hosting.md. */
#ifndef TESTS_SECCOMP_FILTER_H
#define TESTS_SECCOMP_FILTER_H

/* Adds the system calls of the row whose first cell starts with `label`. */
void allow_row(const char *label);
void allow_call(int number);
/* From now on any other call kills the process. */
void install_filter(void);

/* From now on this call fails with EPERM on the calling thread. */
void refuse_call(int number);

#endif
