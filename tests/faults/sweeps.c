/* Denies each allocation and each thread of every scenario in turn. */
#include "faults.h"

/* How much a scenario asks for varies a little with the scheduling of its threads. */
enum { LOOK_AHEAD = 3 };

static void deny_one_allocation(long number) { deny(ALLOCATIONS, number, false); }

static void deny_allocations_from(long number) { deny(ALLOCATIONS, number, true); }

static void deny_one_thread(long number) { deny(THREADS, number, false); }

static void deny_threads_from(long number) { deny(THREADS, number, true); }

static bool relent(void) {
    deny(NOTHING, 0, false);
    return denials() > 0;
}

static void sweep(shortage_t shortage) {
    long faults = 0;
    for (const scenario_t *scenario = first_scenario(); scenario; scenario = scenario->next) {
        for (long number = 1, last_felt = 0; number <= last_felt + LOOK_AHEAD; number++) {
            if (!play_in_shortage(scenario, &shortage, number)) continue;
            last_felt = number;
            faults++;
        }
    }
    print_message("[   NOTE   ] %ld faults\n", faults);
    assert_true(faults > 0);
}

TEST(any_one_allocation_may_fail) {
    sweep((shortage_t){"a failure of allocation", deny_one_allocation, relent, ENOMEM});
}

TEST(memory_may_run_out_for_good_at_any_allocation) {
    sweep((shortage_t){"no memory from allocation", deny_allocations_from, relent, ENOMEM});
}

TEST(any_one_thread_may_fail_to_start) {
    sweep((shortage_t){"a failure of thread", deny_one_thread, relent, ENOMEM});
}

TEST(threads_may_run_out_for_good_at_any_start) {
    sweep((shortage_t){"no threads from thread", deny_threads_from, relent, ENOMEM});
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
