/* A flood: producers push empty jobs as fast as they can, which keeps the library on its fast
 * paths. Each job has a byte of its own to count its calls in. */
#include "stress.h"

enum { MAX_PRODUCERS = 8, MAX_BATCH = 64, MAX_JOBS = IS_SANITIZED ? 1 << 15 : 1 << 21 };
enum way { BY_RUN, BY_SUBMIT, BY_BATCH, BY_DISPATCH, BY_GROUP, WAY_COUNT };

static unsigned char calls[MAX_JOBS];

typedef struct producer {
    pthread_t thread;
    threadpool_t *pool;
    enum way way;
    thrmgr_lane_t lane;
    unsigned char *first, *end;
} producer_t;

static void count_call(void *calls_so_far) { ++*(unsigned char *)calls_so_far; }

/* Returns how many jobs it submitted, from `job` on. */
static size_t push(const producer_t *producer, thrmgr_job_t job) {
    if (producer->way == BY_RUN) {
        CHECK_OK(thrmgr_run(producer->pool, job.run, job.arg));
    } else if (producer->way == BY_DISPATCH) {
        CHECK(thrmgr_group_dispatch(producer->pool, NULL, job.arg, job.lane == THRMGR_BULK));
    } else if (producer->way == BY_BATCH) {
        thrmgr_job_t batch[MAX_BATCH];
        size_t count = 0;
        for (unsigned char *next = job.arg; next < producer->end && count < MAX_BATCH; count++) {
            batch[count] = job;
            batch[count].arg = next++;
        }
        CHECK_OK(thrmgr_submit_batch(producer->pool, batch, count, THRMGR_FOREVER, NULL));
        return count;
    } else {
        CHECK_OK(thrmgr_submit(producer->pool, &job, THRMGR_FOREVER));
    }
    return 1;
}

static void *produce(void *arg) {
    const producer_t *producer = arg;
    thrmgr_job_t job = {.run = count_call, .lane = producer->lane};
    if (producer->way == BY_GROUP) CHECK((job.group = thrmgr_group_new()) != NULL);
    for (unsigned char *next = producer->first; next < producer->end; next += push(producer, job)) {
        job.arg = next;
    }
    CHECK_OK(job.group != NULL ? thrmgr_group_wait(job.group, THRMGR_FOREVER)
                               : thrmgr_drain(producer->pool, THRMGR_FOREVER));
    for (unsigned char *next = producer->first; next < producer->end; next++) CHECK(*next == 1);
    thrmgr_group_release(job.group);
    return NULL;
}

long run_flood_round(void) {
    const int queue_max = ONE_OF(2, 16, 100, 256, 1024, 4096, 4096, 65536);
    threadpool_t *pool =
        thrmgr_new(ONE_OF(1, 2, 2, 4, 10, 48), ONE_OF(0, 30, 30), queue_max, count_call);
    CHECK(pool != NULL);
    /* A short queue costs a context switch for every few jobs. */
    const int wanted = queue_max < MAX_JOBS / 512 ? queue_max * 512 : MAX_JOBS;
    const int count = ONE_OF(1, 1, 2, 4, MAX_PRODUCERS);
    const int each = wanted / count;
    memset(calls, 0, sizeof calls);

    producer_t producers[MAX_PRODUCERS];
    for (int i = 0; i < count; i++) {
        producers[i] = (producer_t){.pool = pool,
                                    .way = below(WAY_COUNT),
                                    .lane = one_in(3) ? THRMGR_BULK : THRMGR_SINGLE,
                                    .first = calls + i * each,
                                    .end = calls + (i + 1) * each};
        CHECK_OK(pthread_create(&producers[i].thread, NULL, produce, &producers[i]));
    }
    for (int i = 0; i < count; i++) CHECK_OK(pthread_join(producers[i].thread, NULL));
    thrmgr_destroy(pool);
    for (int i = 0; i < count * each; i++) CHECK(calls[i] == 1);
    return count * each;
}
