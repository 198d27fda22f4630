// Makes both forms of a peer from a class with a constructor that takes the pool_spec, and
//     void push(int producer, void *id);
#pragma once

#include <semaphore.h>

#include "../frame/trial.h"
#include "peers.h"

namespace bench {

// The bound that a peer's users would add. Like ours, it counts queued plus running jobs.
struct Bound {
    alignas(128) static inline sem_t room;
    alignas(128) static inline void (*job)(void *);

    static pool_spec around(pool_spec spec) {
        sem_init(&room, 0, static_cast<unsigned>(spec.queue_max));
        job = spec.job;
        spec.job = [](void *id) {
            job(id);
            sem_post(&room);
        };
        return spec;
    }
};

template <class Backend, bool Bounded>
class Adapter final : public Pool {
public:
    explicit Adapter(const pool_spec &spec) : backend_(Bounded ? Bound::around(spec) : spec) {}

    static std::unique_ptr<Pool> make(const pool_spec &spec) {
        return std::make_unique<Adapter>(spec);
    }

    void submit(int producer, Jobs jobs, lanes /*lane*/) override {
        for (uint64_t i = 0; i < jobs.count; ++i) {
            if constexpr (Bounded) sem_wait(&Bound::room);
            backend_.push(producer, as_argument(jobs.first + i));
        }
    }

private:
    Backend backend_;
};

template <class Backend>
constexpr Peer peer_of(const char *name) noexcept {
    return {name, Adapter<Backend, false>::make, Adapter<Backend, true>::make};
}

} // namespace bench
