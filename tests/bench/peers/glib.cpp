// GThreadPool with exclusive threads, which start at once and stay with the pool.
#include <glib.h>

#include "adapter.h"

namespace bench {
namespace {

class Glib {
public:
    explicit Glib(const pool_spec &spec)
        : job_(spec.job), pool_(g_thread_pool_new(run, this, spec.threads, TRUE, nullptr)) {
        require(pool_ != nullptr, "GLib's pool opens");
    }
    ~Glib() { g_thread_pool_free(pool_, FALSE, TRUE); }

    void push(int /*producer*/, void *id) {
        require(g_thread_pool_push(pool_, id, nullptr) != FALSE, "GLib accepts every job");
    }

private:
    static void run(void *id, void *self) { static_cast<Glib *>(self)->job_(id); }

    void (*job_)(void *);
    GThreadPool *pool_;
};

} // namespace

const Peer kGlib = peer_of<Glib>("glib");

} // namespace bench
