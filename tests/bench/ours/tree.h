/* Nested fork and join, called from C. Each int result is 0 or an errno value. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A binary tree of the nodes 1 to `nodes`, an odd number: the children of n are 2n and 2n + 1. */
struct tree {
    uintptr_t nodes;
    void (*visit)(uintptr_t node);
};

int our_tree_open(int threads);
/* Each node is a job that forks both children into a group of its own, joins them and visits. */
int our_tree_walk(const struct tree *tree);
void our_tree_close(void);

#ifdef __cplusplus
}
#endif
