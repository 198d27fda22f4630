// apr_thread_pool with all its threads started at once, which also keeps them when idle.
#include <apr_general.h>
#include <apr_thread_pool.h>

#include "adapter.h"

namespace bench {
namespace {

class Apr {
public:
    explicit Apr(const pool_spec &spec) {
        const auto threads = static_cast<apr_size_t>(spec.threads);
        job = spec.job;
        require(apr_initialize() == APR_SUCCESS &&
                    apr_pool_create(&memory_, nullptr) == APR_SUCCESS &&
                    apr_thread_pool_create(&pool_, threads, threads, memory_) == APR_SUCCESS,
                "APR's pool opens");
    }
    ~Apr() {
        apr_thread_pool_destroy(pool_);
        apr_terminate();
    }

    void push(int /*producer*/, void *id) {
        require(apr_thread_pool_push(pool_, run, id, APR_THREAD_TASK_PRIORITY_NORMAL, nullptr) ==
                    APR_SUCCESS,
                "APR accepts every job");
    }

private:
    static void *run(apr_thread_t * /*thread*/, void *id) {
        job(id);
        return nullptr;
    }

    static inline void (*job)(void *);
    apr_pool_t *memory_ = nullptr;
    apr_thread_pool_t *pool_ = nullptr;
};

} // namespace

const Peer kApr = peer_of<Apr>("apr");

} // namespace bench
