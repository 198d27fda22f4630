#include "scale.h"

/* glibc keeps a little with each cached stack, arena and per-thread free list. */
enum { KEPT_BY_LIBC = 256 * KIB };

meter_t meter_start(void) { return (meter_t){footprint(), now_ms()}; }

long heap_growth(const meter_t *meter) { return footprint().heap - meter->start.heap; }

long meter_lap(meter_t *meter, const char *what, long count) {
    const double ms = now_ms() - meter->lap_began;
    const long growth = heap_growth(meter);
    print_message("%12ld %-34s %8.0f ms %9.0f ns each, heap %+ld KiB\n", count, what, ms,
                  ms * 1e6 / (double)count, growth / KIB);
    meter->lap_began = now_ms();
    return growth;
}

void assert_all_returned(const meter_t *meter) {
    WAIT_UNTIL(footprint().threads <= meter->start.threads);
    assert_at_most(heap_growth(meter), KEPT_BY_LIBC);
}

void add_one(void *count) { __atomic_add_fetch((long *)count, 1, __ATOMIC_RELAXED); }

void assert_true_at_most(long value, long most, const char *text) {
    if (value > most) fail_msg("%s is %ld, above %ld", text, value, most);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
