/* The same calls, compiled again as position-independent code. */
#include "../ours/calls.c" /* NOLINT(bugprone-suspicious-include) */
