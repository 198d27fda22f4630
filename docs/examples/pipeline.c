/* A pipeline of three stages on a scheduler: fetch, convert and store.
 *
 * Each stage needs a slow set-up, such as opening a connection, before it can take its input. The
 * program runs the pipeline twice: with every step in turn, and with the later stages setting up
 * while the first is working. Sleeps stand in for the slow parts.
 *
 * Every decision is made in a `done`, on the main thread, so the program needs no lock. */
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <thrmgr.h>
#include <time.h>

enum { STAGES = 3, TEXT_SIZE = 32 };

struct stage {
    const char *name;
    int set_up_ms, work_ms;
    void (*transform)(char *text);

    struct pipeline *pipeline;
    struct stage *next;
    bool is_set_up, has_input;
};

struct pipeline {
    thrmgr_scheduler_t *scheduler;
    bool overlap;
    char text[TEXT_SIZE]; /* belongs to the stage that is working */
};

static void check(int error, const char *what) {
    if (error == 0) return;
    (void)fprintf(stderr, "pipeline: %s: %s\n", what, strerror(error));
    exit(EXIT_FAILURE);
}

static void sleep_ms(int ms) {
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, NULL);
}

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void fetch(char *text) { (void)snprintf(text, TEXT_SIZE, "a message"); }

static void convert(char *text) {
    for (; *text != '\0'; text++) *text = (char)toupper((unsigned char)*text);
}

static void store(char *text) { printf("stored \"%s\"\n", text); }

/* On a worker. */

static void set_up(void *stage) { sleep_ms(((struct stage *)stage)->set_up_ms); }

static void work(void *arg) {
    struct stage *stage = arg;
    sleep_ms(stage->work_ms);
    stage->transform(stage->pipeline->text);
}

/* On the main thread. */

static void request(struct stage *stage, thrmgr_fn step, void (*done)(void *, int)) {
    const thrmgr_request_t request = {
        .work = step, .done = done, .arg = stage, .name = stage->name};
    check(thrmgr_scheduler_request(stage->pipeline->scheduler, &request, THRMGR_FOREVER, NULL),
          stage->name);
}

static void work_done(void *arg, int status);

static void set_up_done(void *arg, int status) {
    struct stage *stage = arg;
    check(status, stage->name);
    stage->is_set_up = true;
    if (stage->has_input) request(stage, work, work_done);
}

static void give_input(struct stage *stage) {
    stage->has_input = true;
    if (stage->is_set_up) {
        request(stage, work, work_done);
    } else if (!stage->pipeline->overlap) {
        request(stage, set_up, set_up_done);
    }
}

static void work_done(void *arg, int status) {
    struct stage *stage = arg;
    check(status, stage->name);
    if (stage->next != NULL) give_input(stage->next);
}

static double run_pipeline(thrmgr_scheduler_t *scheduler, bool overlap) {
    struct pipeline pipeline = {.scheduler = scheduler, .overlap = overlap};
    struct stage stages[STAGES] = {
        {.name = "fetch", .set_up_ms = 20, .work_ms = 100, .transform = fetch},
        {.name = "convert", .set_up_ms = 100, .work_ms = 30, .transform = convert},
        {.name = "store", .set_up_ms = 120, .work_ms = 30, .transform = store},
    };
    const double start = now_ms();
    for (int i = 0; i < STAGES; i++) {
        stages[i].pipeline = &pipeline;
        stages[i].next = i + 1 < STAGES ? &stages[i + 1] : NULL;
        if (overlap) request(&stages[i], set_up, set_up_done);
    }
    give_input(&stages[0]);
    check(thrmgr_scheduler_run(scheduler), "run");
    return now_ms() - start;
}

int main(void) {
    thrmgr_scheduler_t *scheduler = NULL;
    check(thrmgr_scheduler_create(thrmgr_default(), &scheduler), "create");
    const double in_turn = run_pipeline(scheduler, false);
    const double overlapped = run_pipeline(scheduler, true);
    check(thrmgr_scheduler_destroy(scheduler), "destroy");
    printf("in turn: %.0f ms\noverlapped: %.0f ms\nsaved: %.0f ms (%.0f%%)\n", in_turn, overlapped,
           in_turn - overlapped, 100 * (in_turn - overlapped) / in_turn);
    return 0;
}
