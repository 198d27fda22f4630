/* A program built against an older header passes shorter structs. The library reads and writes
 * only the bytes that `size` covers, and gives later fields their defaults. */
#include <sys/mman.h>

#include "support/support.h"

struct old_config {
    size_t size;
    const char *name;
    int max_threads, min_threads;
};

struct old_stats {
    size_t size;
    int threads_live, threads_idle, max_threads, queue_max;
};

/* Zeroed memory that ends where a forbidden page starts. */
static void *before_guard_page(size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(pages, page, PROT_READ | PROT_WRITE), 0);
    return pages + page - size;
}

TEST(a_program_built_with_shorter_structs_works) {
    struct old_config *config = before_guard_page(sizeof *config);
    struct old_stats *stats = before_guard_page(sizeof *stats);
    *config = (struct old_config){.size = sizeof *config, .name = "old", .max_threads = 3};
    stats->size = sizeof *stats;

    threadpool_t *pool = NULL;
    tally_t tally = {0};
    assert_int_equal(thrmgr_create((const thrmgr_config_t *)config, &pool), 0);
    submit(pool, tally_job(&tally));
    assert_int_equal(thrmgr_get_stats(pool, (thrmgr_stats_t *)stats), 0);
    thrmgr_destroy(pool);

    assert_tally(&tally, 1, 0);
    assert_int_equal(stats->size, sizeof *stats);
    assert_int_equal(stats->max_threads, 3);
    assert_int_equal(stats->queue_max, 1024);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
