/* Schedulers: one completion for each request, on the right thread and with the right status. */
#include <poll.h>

#include "stress/stress.h"

enum { MAX_DESKS = 256, MAX_REQUESTS = 8 };

typedef struct order {
    struct desk *desk;
    ticket_t *ticket;
    uint64_t id;
    int cancelling;
    bool must_be_cancelled, is_done;
} order_t;

/* A scheduler, and what the checker knows of it. */
typedef struct desk {
    thrmgr_scheduler_t *scheduler;
    site_t *site;
    const caller_t *owner;
    int count, outstanding;
    int is_abandoned; /* its owner could not destroy it, so the main thread does */
    bool is_released; /* or its owner gave it up, and any thread may deliver */
    order_t orders[MAX_REQUESTS];
} desk_t;

static desk_t desks[MAX_DESKS];
static int desk_count;

static void request(desk_t *desk);

static void work(void *arg) {
    const order_t *order = arg;
    CHECK(order->id != 0);
    ticket_run(order->ticket);
}

static void done(void *arg, int status) {
    order_t *order = arg;
    CHECK((order->desk->is_released || order->desk->owner == &self) && !order->is_done);
    order->is_done = true;
    if (status == 0) {
        CHECK(order->ticket->ended && !order->must_be_cancelled);
        if (one_in(6) && !GET(order->cancelling)) request(order->desk);
    } else {
        CHECK_ANSWER(status, status == ECANCELED);
        ADD(order->desk->site->cut_short, 1);
        ticket_drop(order->ticket);
    }
    if (--order->desk->outstanding == 0 && order->desk->is_released) COUNT_DOWN(this_round.open);
}

static void request(desk_t *desk) {
    if (desk->count == MAX_REQUESTS) return;
    /* A drain does not wait for the completion, which is where a cancelled ticket ends. */
    const int driver = self.driver;
    self.driver = NO_DRIVER;
    ticket_t *ticket = ticket_new(desk->site, NULL);
    self.driver = driver;
    if (ticket == NULL) return;
    order_t *order = &desk->orders[desk->count++];
    *order = (order_t){.desk = desk, .ticket = ticket};
    ticket->cancelling = &order->cancelling;
    const patience_t patience = random_patience();
    const thrmgr_request_t request = {.work = work,
                                      .done = done,
                                      .arg = order,
                                      .name = ticket_as_job(ticket, patience).name,
                                      .priority = below(3)};
    const bool too_late = is_too_late(ticket);
    const int answer = thrmgr_scheduler_request(desk->scheduler, &request, patience.ms, &order->id);
    check_admission(ticket, answer, patience, too_late);
    ticket_answer(ticket, answer == 0);
    desk->outstanding += answer == 0;
}

static void cancel(order_t *order) {
    SET(order->cancelling, 1);
    const int answer = thrmgr_scheduler_cancel(order->desk->scheduler, order->id);
    CHECK_ANSWER(answer, answer == ENOENT || ((answer == 0 || answer == EBUSY) && !order->is_done));
    if (answer == 0) order->must_be_cancelled = true;
}

static void deliver(desk_t *desk) {
    if (self.driver != NO_DRIVER && one_in(2)) {
        struct pollfd ready = {.fd = thrmgr_scheduler_fd(desk->scheduler), .events = POLLIN};
        while (desk->outstanding > 0) {
            CHECK(TEMP_FAILURE_RETRY(poll(&ready, 1, -1)) == 1);
            thrmgr_scheduler_poll(desk->scheduler);
        }
        return;
    }
    const bool stops = one_in(6);
    if (stops) thrmgr_scheduler_stop(desk->scheduler);
    const int answer = thrmgr_scheduler_run(desk->scheduler);
    CHECK_ANSWER(answer, answer == 0 ? stops || desk->outstanding == 0
                                     : gave_up(answer, endless_patience()));
}

static bool destroy(desk_t *desk) {
    desk->owner = &self;
    for (int i = 0; i < desk->count; i++) SET(desk->orders[i].cancelling, 1);
    const int answer = thrmgr_scheduler_destroy(desk->scheduler);
    CHECK_ANSWER(answer,
                 answer == 0 ? desk->outstanding == 0 : gave_up(answer, endless_patience()));
    return answer == 0;
}

ACTION(use_a_scheduler, 25) {
    const int index = ADD(desk_count, 1) - 1;
    if (index >= MAX_DESKS) return;
    desk_t *desk = &desks[index];
    desk->site = random_site();
    desk->owner = &self;
    const int answer = thrmgr_scheduler_create(desk->site->pool, &desk->scheduler);
    CHECK_ANSWER(answer, answer == 0 || (answer == ESHUTDOWN && GET(desk->site->closing)));
    if (answer != 0) return;
    for (int left = below(MAX_REQUESTS); left > 0; left--) {
        request(desk);
        if (desk->count > 0 && one_in(4)) cancel(&desk->orders[below(desk->count)]);
        if (one_in(8)) thrmgr_scheduler_poll(desk->scheduler);
    }
    if (!one_in(3)) deliver(desk);
    if (destroy(desk)) return;
    ADD(this_round.open, 1);
    if (desk->outstanding > 0 && one_in(2)) {
        desk->is_released = true;
        thrmgr_scheduler_release(desk->scheduler);
    } else {
        __atomic_store_n(&desk->is_abandoned, 1, __ATOMIC_RELEASE);
    }
}

AT_STAGE(POOLS_MADE, forget_desks) {
    memset(desks, 0, sizeof desks);
    desk_count = 0;
}

AT_STAGE(DRIVERS_DONE, destroy_abandoned_desks) {
    for (; this_round.is_wild && GET(this_round.open) > 0; pause_briefly()) {
        for (int i = 0; i < MAX_DESKS; i++) {
            if (!__atomic_exchange_n(&desks[i].is_abandoned, 0, __ATOMIC_ACQUIRE)) continue;
            CHECK(destroy(&desks[i]));
            COUNT_DOWN(this_round.open);
        }
    }
}
