// uv_queue_work. It cannot take several producers on one loop, since only the loop's thread may
// submit, so each producer has a loop of its own and all share the process's one pool. That pool's
// size is read once per process, which suits a trial. Requests are recycled, and the loop turns
// only when they run out: completions cost libuv as little as its interface allows.
#include <uv.h>

#include <deque>
#include <string>
#include <vector>

#include "adapter.h"

namespace bench {
namespace {

void (*job)(void *);

class alignas(128) Loop {
public:
    Loop() {
        require(uv_loop_init(&loop_) == 0, "libuv's loop opens");
        loop_.data = this;
    }
    ~Loop() {
        uv_run(&loop_, UV_RUN_DEFAULT);
        uv_loop_close(&loop_);
    }

    void push(void *id) {
        if (spare_.empty()) refill();
        uv_work_t *request = spare_.back();
        spare_.pop_back();
        request->data = id;
        require(uv_queue_work(&loop_, request, run, recycle) == 0, "libuv accepts every job");
    }

private:
    static constexpr size_t kJobsPerTurn = 256;

    static void run(uv_work_t *request) { job(request->data); }
    static void recycle(uv_work_t *request, int /*status*/) {
        static_cast<Loop *>(request->loop->data)->spare_.push_back(request);
    }

    void refill() {
        uv_run(&loop_, UV_RUN_NOWAIT);
        while (spare_.size() < kJobsPerTurn) spare_.push_back(&requests_.emplace_back());
    }

    uv_loop_t loop_{};
    std::deque<uv_work_t> requests_;
    std::vector<uv_work_t *> spare_;
};

class Libuv {
public:
    explicit Libuv(const pool_spec &spec) : loops_(static_cast<size_t>(spec.producers)) {
        job = spec.job;
        require(uv_os_setenv("UV_THREADPOOL_SIZE", std::to_string(spec.threads).c_str()) == 0,
                "libuv's pool size is set");
    }

    void push(int producer, void *id) { loops_[static_cast<size_t>(producer)].push(id); }

private:
    std::vector<Loop> loops_;
};

} // namespace

const Peer kLibuv = peer_of<Libuv>("libuv");

} // namespace bench
