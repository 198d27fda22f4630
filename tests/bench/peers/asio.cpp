// Boost.Asio: post to a thread_pool.
#include <utility> // Boost 1.74 uses std::exchange without it

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "adapter.h"

namespace bench {
namespace {

class Asio {
public:
    explicit Asio(const pool_spec &spec)
        : job_(spec.job), pool_(static_cast<size_t>(spec.threads)) {}

    void push(int /*producer*/, void *id) {
        boost::asio::post(pool_, [job = job_, id] { job(id); });
    }

private:
    void (*job_)(void *);
    boost::asio::thread_pool pool_;
};

} // namespace

const Peer kAsio = peer_of<Asio>("asio");

} // namespace bench
