/* The round's pools, and the checks on their threads. */
#include "stress.h"

__thread caller_t self = {.driver = NO_DRIVER};

static void worker_starts(void *context) {
    site_t *site = context;
    CHECK(self.worker_of == NULL);
    self.worker_of = site;
    /* Workers that have idled out may be in their stop hooks, up to the limit again. */
    const int workers = ADD(site->workers, 1);
    CHECK(workers <= 2 * site->thread_limit + GET(site->ousted));
    CHECK(ADD(site->busy_workers, 1) <= site->thread_limit);
    dawdle();
    ADD(site->busy_workers, -1);
}

static void worker_stops(void *context) {
    site_t *site = context;
    CHECK(self.worker_of == site);
    self.worker_of = NULL;
    dawdle();
    COUNT_DOWN(site->workers);
}

site_t *site_new(bool is_private) {
    const int index = ADD(this_round.site_count, 1) - 1;
    if (index >= MAX_SITES) return NULL;
    site_t *site = &this_round.sites[index];
    site->index = index;
    site->is_private = is_private;
    site->thread_limit = ONE_OF(1, 1, 2, 2, 3, 4, 8, 24);
    site->queue_max = ONE_OF(1, 2, 3, 5, 8, 32, 100, 1024, THRMGR_QUEUE_LIMIT);

    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.name = is_private ? "private" : "shared";
    config.max_threads = site->thread_limit;
    config.min_threads = one_in(4) ? below(site->thread_limit + 1) : 0;
    config.queue_max = site->queue_max;
    config.idle_timeout_ms = ONE_OF(1, 1, 3, 0, THRMGR_FOREVER);
    config.handler = classic_handler;
    config.on_thread_start = worker_starts;
    config.on_thread_stop = worker_stops;
    config.context = site;
    CHECK_OK(thrmgr_create(&config, &site->pool));
    return site;
}

site_t *random_site(void) {
    if (self.site != NULL && one_in(2)) return self.site;
    const int first = self.site == NULL || this_round.is_wild ? 0 : self.site->index;
    return &this_round.sites[first + below(this_round.shared_sites - first)];
}

void site_close(site_t *site, thrmgr_close_t mode) {
    SET(site->closing, 1);
    if (mode == THRMGR_DISCARD) SET(site->discarding, 1);
    CHECK_OK(thrmgr_close(site->pool, mode));
    SET(site->closed, 1);
}

caller_t visit_begin(site_t *site, int generation) {
    const caller_t outer = self;
    ADD(site->visits, 1);
    if (self.worker_of == site && self.depth == 0) {
        CHECK(ADD(site->busy_workers, 1) <= site->thread_limit);
    }
    const void *holder = GET(site->exclusive_holder);
    /* A cycle of waits that cannot fail is broken by running a job that the holder needs. */
    CHECK(holder == NULL || holder == &self ||
          (self.waits_for_all > 0 && GET(site->holder_may_be_waiting)));
    /* Only the way out of a cycle runs work on a thread that is not the pool's. */
    CHECK(self.worker_of == site || this_round.is_wild);
    self = (caller_t){.driver = NO_DRIVER,
                      .worker_of = outer.worker_of,
                      .depth = outer.depth + 1,
                      .waits_for_all = outer.waits_for_all,
                      .site = site,
                      .generation = generation};
    return outer;
}

void visit_end(caller_t outer) {
    if (outer.worker_of == self.site && outer.depth == 0) ADD(self.site->busy_workers, -1);
    ADD(self.site->visits, -1);
    self = outer;
}
