#include "stats/prometheus_format.hpp"

#include <array>

#include "stats/number.hpp"
#include "stats/snapshot.hpp"
#include "sys/escape.hpp"

namespace thrmgr {

namespace {

using std::to_string;

constexpr std::size_t kNameWidth = 256;

// Names may be equal, so the pool's id is what keeps two series apart.
std::string labels_of(const PoolSnapshot &pool) {
    std::array<char, kNameWidth> buffer{};
    std::string labels = "pool=\"";
    for (const char byte : sys::escape(pool.name, buffer)) {
        if (byte == '\\' || byte == '"') labels += '\\';
        labels += byte;
    }
    return labels + "\",id=\"" + to_string(pool.id) + '"';
}

class Report {
public:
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

    void add_histogram(const std::string &name, Distribution Distributions::*field,
                       const char *help) {
        begin_family("histogram", name, help);
        for (const PoolSnapshot &pool : pools_) {
            const Distribution &distribution = pool.timings.*field;
            const std::string labels = labels_of(pool);
            std::uint64_t count = 0;
            for (std::size_t bucket = 0; bucket < distribution.counts.size(); ++bucket) {
                count += distribution.counts[bucket];
                add_line(name + "_bucket", labels + ",le=\"" + bound(bucket) + '"',
                         to_string(count));
            }
            add_line(name + "_sum", labels,
                     fixed(static_cast<double>(distribution.sum_us) / 1e6, 6));
            add_line(name + "_count", labels, to_string(count));
        }
    }

    std::string take() { return std::move(text_); }

private:
    static std::string bound(std::size_t bucket) {
        if (bucket == kBucketBoundsMs.size()) return "+Inf";
        std::string digits = fixed(kBucketBoundsMs[bucket] / 1e3, 3);
        digits.erase(digits.find_last_not_of('0') + 1);
        if (digits.ends_with('.')) digits.pop_back();
        return digits;
    }

    void begin_family(const char *type, const std::string &name, const char *help) {
        text_ +=
            "# HELP thrmgr_" + name + ' ' + help + "\n# TYPE thrmgr_" + name + ' ' + type + '\n';
    }

    template <typename Number>
    void add_samples(const char *name, Number thrmgr_stats_t::*field, const char *more_labels) {
        for (const PoolSnapshot &pool : pools_)
            add_line(name, labels_of(pool) + more_labels, to_string(pool.stats.*field));
    }

    void add_line(const std::string &name, const std::string &labels, const std::string &value) {
        text_ += "thrmgr_" + name + '{' + labels + "} " + value + '\n';
    }

    const std::vector<PoolSnapshot> pools_ = snapshot_pools(Detail::timings);
    std::string text_;
};

} // namespace

std::string prometheus_report() {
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
