#include "stats/prometheus_format.hpp"

#include <array>

#include "stats/snapshot.hpp"
#include "sys/escape.hpp"

namespace thrmgr {

namespace {

using sys::Text;

constexpr std::size_t kNameWidth = 256;

// Names may be equal, so the pool's id is what keeps two series apart.
Text labels_of(const PoolSnapshot &pool) {
    std::array<char, kNameWidth> buffer{};
    Text labels = Text::of("pool=\"");
    for (const char byte : sys::escape(pool.name.view(), buffer)) {
        if (byte == '\\' || byte == '"') labels.add('\\');
        labels.add(byte);
    }
    labels.add("\",id=\"", pool.id, '"');
    return labels;
}

class Report {
public:
    Report() {
        if (!snapshot_pools(Detail::timings, pools_)) text_.fail();
    }

    template <typename Number>
    void add(const char *type, const char *name, Number thrmgr_stats_t::*field, const char *help) {
        begin_family(type, name, help);
        add_samples(name, field, "");
    }

    void add_queued() {
        begin_family("gauge", "jobs_queued", "Jobs that wait in a lane.");
        add_samples("jobs_queued", &thrmgr_stats_t::queued_single, ",lane=\"single\"");
        add_samples("jobs_queued", &thrmgr_stats_t::queued_bulk, ",lane=\"bulk\"");
    }

    void add_histogram(const char *name, Distribution Distributions::*field, const char *help) {
        begin_family("histogram", name, help);
        for (const PoolSnapshot &pool : pools_) {
            const Distribution &distribution = pool.timings.*field;
            const Text labels = labels_of(pool);
            std::uint64_t count = 0;
            for (std::size_t bucket = 0; bucket < distribution.counts.size(); ++bucket) {
                count += distribution.counts[bucket];
                text_.add("thrmgr_", name, "_bucket{", labels, ",le=\"");
                add_bound(bucket);
                text_.add("\"} ", count, '\n');
            }
            text_.add("thrmgr_", name, "_sum{", labels, "} ",
                      sys::Fixed{static_cast<double>(distribution.sum_us) / 1e6, 6}, '\n');
            text_.add("thrmgr_", name, "_count{", labels, "} ", count, '\n');
        }
    }

    Text take() { return std::move(text_); }

private:
    // In seconds, with no zero at the end of the decimals.
    void add_bound(std::size_t bucket) {
        if (bucket == kBucketBoundsMs.size()) return text_.add("+Inf");
        const auto bound = kBucketBoundsMs[bucket];
        int decimals = 3;
        for (auto rest = bound; decimals > 0 && rest % 10 == 0; rest /= 10) --decimals;
        text_.add(sys::Fixed{bound / 1e3, decimals});
    }

    void begin_family(const char *type, const char *name, const char *help) {
        text_.add("# HELP thrmgr_", name, ' ', help, "\n# TYPE thrmgr_", name, ' ', type, '\n');
    }

    template <typename Number>
    void add_samples(const char *name, Number thrmgr_stats_t::*field, const char *more_labels) {
        for (const PoolSnapshot &pool : pools_)
            text_.add("thrmgr_", name, '{', labels_of(pool), more_labels, "} ", pool.stats.*field,
                      '\n');
    }

    sys::Vector<PoolSnapshot> pools_;
    Text text_;
};

} // namespace

Text prometheus_report() {
    using Stats = thrmgr_stats_t;
    Report report;
    report.add("gauge", "threads_live", &Stats::threads_live, "Workers that exist.");
    report.add("gauge", "threads_idle", &Stats::threads_idle, "Workers that run nothing.");
    report.add("gauge", "threads_max", &Stats::max_threads, "The limit on workers.");
    report.add("gauge", "queue_max", &Stats::queue_max, "The limit on queued plus running jobs.");
    report.add_queued();
    report.add("gauge", "jobs_running", &Stats::running,
               "Jobs that have left a lane and not yet returned.");
    report.add("counter", "jobs_accepted_total", &Stats::accepted, "Jobs accepted.");
    report.add("counter", "jobs_completed_total", &Stats::completed, "Jobs that ran.");
    report.add("counter", "jobs_dropped_total", &Stats::dropped,
               "Jobs cancelled before they started.");
    report.add("counter", "jobs_refused_total", &Stats::refused,
               "Well-formed jobs that were turned away.");
    report.add("counter", "threads_started_total", &Stats::threads_started, "Workers started.");
    report.add("counter", "threads_reaped_total", &Stats::threads_reaped,
               "Workers that have exited.");
    report.add_histogram("queue_wait_seconds", &Distributions::queue_wait,
                         "Time from a job's acceptance to its start.");
    report.add_histogram("run_time_seconds", &Distributions::run_time,
                         "Time from a job's start to its return.");
    return report.take();
}

} // namespace thrmgr
