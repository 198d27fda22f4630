#include "tree.h"

#include <errno.h>
#include <stddef.h>
#include <thrmgr.h>

static threadpool_t *pool;

struct node {
    const struct tree *tree;
    uintptr_t number;
    int error;
};

static void run_node(void *arg);

static int fork_and_join(struct node *nodes, size_t count) {
    jobgroup_t *group = thrmgr_group_new();
    if (!group) return ENOMEM;
    int error = 0;
    for (size_t i = 0; i < count && !error; ++i) {
        const thrmgr_job_t job = {.run = run_node, .arg = &nodes[i], .group = group};
        error = thrmgr_submit(pool, &job, THRMGR_FOREVER);
    }
    const int waited = thrmgr_group_wait(group, THRMGR_FOREVER);
    thrmgr_group_release(group);
    for (size_t i = 0; i < count && !error; ++i) error = nodes[i].error;
    return error ? error : waited;
}

static void run_node(void *arg) {
    struct node *node = arg;
    const uintptr_t left = 2 * node->number;
    if (left < node->tree->nodes) {
        struct node children[] = {{node->tree, left, 0}, {node->tree, left + 1, 0}};
        node->error = fork_and_join(children, 2);
    }
    node->tree->visit(node->number);
}

int our_tree_open(int threads) {
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.max_threads = threads;
    return thrmgr_create(&config, &pool);
}

int our_tree_walk(const struct tree *tree) {
    struct node root = {tree, 1, 0};
    return fork_and_join(&root, 1);
}

void our_tree_close(void) { thrmgr_destroy(pool); }
