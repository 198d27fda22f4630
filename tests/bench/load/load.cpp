#include "load.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "ledger.h"

namespace bench {
namespace {

// The top bits of an id ask for more than the plain job, which so pays for one test.
constexpr JobId kMeets = ~(UINTPTR_MAX >> 1); // waits until all threads hold such a job
constexpr JobId kLast = kMeets >> 1;          // its producer's last: wakes the timing thread
constexpr JobId kStamped = kMeets >> 2;       // notes when it starts
constexpr JobId kFlags = kMeets | kLast | kStamped;

// Enough for a worker that is already looking. A later one may be waiting for the producer's CPU.
constexpr int64_t kSpinNs = 2000;

struct alignas(64) Start {
    std::atomic<int64_t> at;
};

// What jobs read. It changes only between waves.
struct alignas(128) Stage {
    Work work;
    JobId first_stamped = 0;
    Start *starts = nullptr;
    alignas(128) pthread_barrier_t meeting{};
    sem_t last_jobs{};
} stage;

[[gnu::noinline]] void run_unusual_job(JobId flagged) {
    const JobId id = flagged & ~kFlags;
    if ((flagged & kStamped) != 0) stage.starts[id - stage.first_stamped].at = now_ns();
    if ((flagged & kMeets) != 0) pthread_barrier_wait(&stage.meeting);
    if (!stage.work.empty()) stage.work.perform(id);
    ledger::record(id);
    if ((flagged & kLast) != 0) sem_post(&stage.last_jobs);
}

void run_job(void *argument) {
    const auto id = reinterpret_cast<JobId>(argument);
    if ((id & kFlags) != 0) return run_unusual_job(id);
    if (!stage.work.empty()) stage.work.perform(id);
    ledger::record(id);
}

void run_together(int count, const std::function<void(int)> &part) {
    pthread_barrier_t ready;
    pthread_barrier_init(&ready, nullptr, static_cast<unsigned>(count));
    const auto enter = [&](int index) {
        pthread_barrier_wait(&ready);
        part(index);
    };
    {
        std::vector<std::jthread> others;
        for (int index = 1; index < count; ++index) others.emplace_back(enter, index);
        enter(0);
    }
    pthread_barrier_destroy(&ready);
}

class Driver {
public:
    Driver(const Load &load, Pool &pool) : load_(load), pool_(pool) {}

    void muster() {
        const auto count =
            static_cast<unsigned>(std::min(load_.pool.threads, load_.pool.queue_max));
        pthread_barrier_init(&stage.meeting, nullptr, count);
        pool_.submit(0, {ledger::issue(count).first | kMeets, count}, LANES_SINGLE);
        ledger::await_all();
    }

    void wave(uint64_t jobs, Meter &meter) {
        const int producers = load_.pool.producers;
        const uint64_t share = std::max<uint64_t>(1, jobs / static_cast<uint64_t>(producers));
        const Jobs all = ledger::issue(share * static_cast<uint64_t>(producers));
        std::vector<Start> starts(load_.stamped ? all.count : 0);
        std::vector<int64_t> began(static_cast<size_t>(producers));
        sent_.assign(starts.size(), 0);
        stage.first_stamped = all.first;
        stage.starts = starts.data();
        if (load_.pace == Pace::kBursts) sleep_ns(load_.gap_ns);
        meter.add(all.count, [&] {
            int64_t ended = 0;
            std::jthread flood = start_flood();
            run_together(producers, [&](int producer) {
                const auto index = static_cast<size_t>(producer);
                began[index] = now_ns();
                produce(producer, {all.first + index * share, share});
                if (producer == 0) ended = await_end(flood);
            });
            return ended - *std::min_element(began.begin(), began.end());
        });
        for (size_t i = 0; i < starts.size(); ++i) latencies_.push_back(starts[i].at - sent_[i]);
    }

    std::vector<int64_t> take_latencies() { return std::exchange(latencies_, {}); }

private:
    void produce(int producer, Jobs jobs) {
        const JobId last = jobs.first + jobs.count - 1;
        if (load_.stamped || load_.pace == Pace::kSpaced) {
            for (JobId id = jobs.first; id < last; ++id) submit_one(producer, id);
        } else {
            pool_.submit(producer, {jobs.first, jobs.count - 1}, load_.pool.lanes);
        }
        submit_one(producer, last | kLast);
    }

    void submit_one(int producer, JobId flagged) {
        if (load_.pace == Pace::kSpaced) sleep_ns(load_.gap_ns);
        if (!load_.stamped) return pool_.submit(producer, {flagged, 1}, load_.pool.lanes);
        const size_t index = (flagged & ~kFlags) - stage.first_stamped;
        const int64_t sent = sent_[index] = now_ns();
        pool_.submit(producer, {flagged | kStamped, 1}, load_.pool.lanes);
        while (load_.pace == Pace::kLockstep && stage.starts[index].at == 0) {
            if (now_ns() - sent > kSpinNs) sched_yield();
        }
    }

    // Sleeps through the backlog, so as to take no CPU from the pool, and polls only for the jobs
    // that the last ones overtook.
    int64_t await_end(std::jthread &flood) const {
        for (int i = 0; i < load_.pool.producers; ++i) sem_wait(&stage.last_jobs);
        flood = {};
        ledger::await_all();
        return now_ns();
    }

    // Returns once the lane has had enough jobs to fill it.
    std::jthread start_flood() {
        if (!load_.bulk_flood) return {};
        const int producer = load_.pool.producers;
        const auto length = static_cast<uint64_t>(load_.pool.queue_max);
        pool_.submit(producer, ledger::issue(length), LANES_BULK);
        return std::jthread([this, producer, length](const std::stop_token &stop) {
            while (!stop.stop_requested())
                pool_.submit(producer, ledger::issue(length), LANES_BULK);
        });
    }

    const Load &load_;
    Pool &pool_;
    std::vector<int64_t> sent_, latencies_;
};

void add_percentiles(std::vector<int64_t> latencies, Sample &sample) {
    if (latencies.empty()) return;
    std::sort(latencies.begin(), latencies.end());
    const auto per_mille = [&](size_t rank) {
        return static_cast<double>(latencies[(latencies.size() * rank + 999) / 1000 - 1]);
    };
    sample.p50 = per_mille(500);
    sample.p99 = per_mille(990);
    sample.p999 = per_mille(999);
}

} // namespace

pool_spec sized(int producers, int threads, int queue_max) {
    pool_spec spec{};
    spec.producers = producers;
    spec.threads = threads;
    spec.queue_max = queue_max;
    return spec;
}

std::string describe(const pool_spec &spec) {
    return "(producers " + std::to_string(spec.producers) + ", threads " +
           std::to_string(spec.threads) + ", queue " + std::to_string(spec.queue_max) + ")";
}

Sample drive(const Load &load, PoolMaker make, double scale) {
    const MachineShare share(load.machine);
    const auto scaled = static_cast<uint64_t>(static_cast<double>(load.jobs) * scale);
    const uint64_t jobs = std::max(load.least_jobs, scaled);
    stage.work = load.work;
    sem_init(&stage.last_jobs, 0, 0);
    pool_spec spec = load.pool;
    spec.job = run_job;
    std::unique_ptr<Pool> pool = make(spec);

    Driver driver(load, *pool);
    Meter warm_up;
    driver.muster();
    driver.wave(jobs / 8, warm_up);
    driver.take_latencies();

    Meter meter;
    repeat_for(scale, [&] { driver.wave(jobs, meter); });
    pool.reset();
    ledger::verify();

    Sample sample = meter.per_job();
    add_percentiles(driver.take_latencies(), sample);
    sample.value = sample.*load.figure;
    return sample;
}

} // namespace bench
