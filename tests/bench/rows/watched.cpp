// What reading the statistics costs a busy pool.
#include "../load/contenders.h"

namespace bench {
namespace {

std::vector<Row> rows() {
    // Long waves, so that each sees several readings.
    const Load unwatched{.pool = sized(1, 10, 100), .jobs = 2'000'000};
    Load watched = unwatched;
    watched.pool.watched = true;
    return {{"stats/watched",
             "Empty jobs, with thrmgr_printstats and thrmgr_get_stats called 100 times a second " +
                 describe(watched.pool),
             {ours("dispatch-watched", API_DISPATCH, watched),
              ours("dispatch", API_DISPATCH, unwatched)},
             {{"dispatch-watched", "dispatch", within_percent(5)}}}};
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
