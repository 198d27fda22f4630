// The textbook pool: one mutex, condition variables and a list with one allocation per job. It has
// our bounds and lane order, and starts threads on demand. Its extras are the cheapest that could
// work: a group is a count under a mutex, and names are borrowed rather than copied.
#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "peers.h"

namespace bench {
namespace {

constexpr int kSinglesPerBulk = 4;

// What a statistics report would read.
thread_local const char *volatile active_command;
thread_local const char *volatile active_file;

class Textbook final : public Pool {
public:
    explicit Textbook(const pool_spec &spec) : spec_(spec) {}

    ~Textbook() override {
        std::unique_lock lock(mutex_);
        closed_ = true;
        lock.unlock();
        work_.notify_all();
        workers_.clear();
    }

    void submit(int /*producer*/, Jobs jobs, lanes lane) override {
        for (JobId id = jobs.first; id != jobs.first + jobs.count; ++id) {
            if (spec_.grouped) count_in_group(1);
            push(goes_bulk(lane, id) ? bulk_ : single_, id);
        }
    }

private:
    struct Lane {
        std::list<JobId> jobs;
        std::condition_variable room;
    };

    [[nodiscard]] size_t queued() const { return single_.jobs.size() + bulk_.jobs.size(); }

    [[nodiscard]] bool has_room(const Lane &lane) const {
        const auto limit = static_cast<size_t>(spec_.queue_max);
        if (queued() + running_ >= limit) return false;
        return &lane == &single_ || lane.jobs.size() < std::max<size_t>(1, limit / 2);
    }

    void push(Lane &lane, JobId id) {
        std::unique_lock lock(mutex_);
        lane.room.wait(lock, [&] { return has_room(lane); });
        lane.jobs.push_back(id);
        if (workers_.size() < std::min(queued() + running_, static_cast<size_t>(spec_.threads))) {
            workers_.emplace_back([this] { work(); });
        }
        lock.unlock();
        work_.notify_one();
    }

    JobId take() {
        const bool bulk_turn =
            single_.jobs.empty() || (!bulk_.jobs.empty() && singles_ >= kSinglesPerBulk);
        singles_ = bulk_turn ? 0 : std::min(singles_ + 1, kSinglesPerBulk);
        auto &jobs = (bulk_turn ? bulk_ : single_).jobs;
        const JobId id = jobs.front();
        jobs.pop_front();
        ++running_;
        if (bulk_turn && has_room(bulk_)) bulk_.room.notify_one();
        return id;
    }

    void work() {
        std::unique_lock lock(mutex_);
        for (;;) {
            work_.wait(lock, [this] { return closed_ || queued() > 0; });
            if (queued() == 0) return;
            const JobId id = take();
            lock.unlock();
            run(id);
            lock.lock();
            --running_;
            single_.room.notify_one();
            if (has_room(bulk_)) bulk_.room.notify_one();
        }
    }

    void run(JobId id) {
        if (spec_.named || spec_.sets_task) active_command = TASK_COMMAND;
        if (spec_.sets_task) active_file = TASK_FILE;
        spec_.job(as_argument(id));
        if (spec_.grouped) count_in_group(-1);
    }

    void count_in_group(int change) {
        const std::lock_guard lock(group_mutex_);
        group_jobs_ += change;
    }

    const pool_spec spec_;
    alignas(64) std::mutex mutex_;
    std::condition_variable work_;
    Lane single_, bulk_;
    size_t running_ = 0;
    int singles_ = 0;
    bool closed_ = false;
    std::vector<std::jthread> workers_;
    alignas(64) std::mutex group_mutex_;
    int group_jobs_ = 0;
};

} // namespace

std::unique_ptr<Pool> make_textbook(const pool_spec &spec) {
    return std::make_unique<Textbook>(spec);
}

} // namespace bench
