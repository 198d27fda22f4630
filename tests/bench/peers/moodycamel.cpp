// Fixed threads on a BlockingConcurrentQueue, with the producer and consumer tokens that its
// manual recommends for speed.
#include <concurrentqueue/blockingconcurrentqueue.h>

#include <thread>
#include <vector>

#include "adapter.h"

namespace bench {
namespace {

class Moodycamel {
public:
    explicit Moodycamel(const pool_spec &spec) : job_(spec.job) {
        for (int i = 0; i < spec.producers; ++i) tokens_.emplace_back(queue_);
        for (int i = 0; i < spec.threads; ++i) workers_.emplace_back([this] { work(); });
    }
    ~Moodycamel() {
        for (size_t i = 0; i < workers_.size(); ++i) push(0, nullptr);
    }

    void push(int producer, void *id) {
        require(queue_.enqueue(tokens_[static_cast<size_t>(producer)], id),
                "moodycamel's queue accepts every job");
    }

private:
    void work() {
        moodycamel::ConsumerToken token(queue_);
        const auto job = job_;
        for (;;) {
            void *id = nullptr;
            queue_.wait_dequeue(token, id);
            if (id == nullptr) return;
            job(id);
        }
    }

    void (*job_)(void *);
    moodycamel::BlockingConcurrentQueue<void *> queue_;
    std::vector<moodycamel::ProducerToken> tokens_;
    std::vector<std::jthread> workers_;
};

} // namespace

const Peer kMoodycamel = peer_of<Moodycamel>("moodycamel");

} // namespace bench
