#include "events/strand.hpp"

#include <algorithm>

#include "sys/escape.hpp"

namespace thrmgr {

// With malloc's own word and a name of 15 bytes, that makes 256.
static_assert(sizeof(Strand) <= 232);

Strand::Strand(Pool &pool, const thrmgr_strand_config_t &config)
    : Client(Kind::strand),
      pool_(pool),
      capacity_(config.queue_max, freed_),
      quantum_(config.quantum) {}

Strand::~Strand() {
    if (is_attached_) pool_->detach(*this);
}

int Strand::create(Pool &pool, const thrmgr_strand_config_t &config, Strand *&created) {
    const std::string_view name =
        sys::start_of(config.name != nullptr ? config.name : "", THRMGR_COMMAND_LIMIT);
    auto *memory = static_cast<char *>(sys::allocate(sizeof(Strand) + name.size() + 1));
    if (memory == nullptr) return ENOMEM;
    *std::ranges::copy(name, memory + sizeof(Strand)).out = '\0';
    auto *strand = ::new (memory) Strand(pool, config);
    strand->is_attached_ = pool.attach(*strand);
    if (!strand->is_attached_) {
        strand->release();
        return ESHUTDOWN;
    }
    created = strand;
    return 0;
}

const char *Strand::name() const {
    const auto *text = reinterpret_cast<const char *>(this + 1);
    return *text != '\0' ? text : nullptr;
}

void Strand::add_handle() {
    retain();
    const Guard guard(lock_);
    ++handles_;
}

void Strand::drop_handle() {
    const auto self = sys::Ref<Strand>::adopt(this);
    {
        const Guard guard(lock_);
        if (--handles_ != 0) return;
    }
    shut_down();
}

int Strand::submit(const thrmgr_job_t &event, sys::Deadline deadline) {
    const char *shown = event.name != nullptr ? event.name : name();
    auto *node = new Node(Node::Kind::event, {event.run, event.arg, event.drop, shown, nullptr, 0});
    if (node == nullptr) return ENOMEM;
    const int result = pool_->submit(*this, *node, deadline);
    if (result != 0) node->dispose();
    return result;
}

std::size_t Strand::purge(thrmgr_fn run, void *arg) {
    const sys::Ref<Strand> self(*this); // a drop may release the caller's handle
    return pool_->purge(*this, run, arg);
}

int Strand::on_shutdown(thrmgr_fn run, void *arg) {
    auto *handler = new Node(Node::Kind::handler, {run, arg, nullptr, name(), nullptr, 0});
    if (handler == nullptr) return ENOMEM;
    const int result = add_handler(*handler);
    if (result != 0) handler->dispose();
    return result;
}

int Strand::add_handler(Node &handler) {
    const Guard guard(lock_);
    if (is_shut_down()) return ESHUTDOWN;
    handlers_.insert_before(handlers_.front(), handler);
    return 0;
}

// Every caller closes the queue, so that none returns while events are still accepted. Drains are
// held up from before the moment at which a second caller would find nothing left to do.
void Strand::shut_down() {
    const sys::Ref<Strand> self(*this); // a handler may release the caller's handle
    const DrainHold hold = pool_->hold_up_drains();
    bool is_first = false;
    NodeList handlers;
    {
        const Guard guard(lock_);
        is_first = !is_shut_down_.exchange(true, std::memory_order_relaxed);
        handlers = std::exchange(handlers_, {});
    }
    pool_->close(*this);
    if (!is_first) return;
    while (const sys::Ref<EventSource> source = take_source()) source->end();
    pool_->post_handlers(*this, handlers);
}

sys::Ref<EventSource> Strand::take_source() {
    const Guard guard(lock_);
    EventSource *source = sources_.pop_front();
    if (source == nullptr) return {};
    source->is_in_strands_list = false;
    return sys::Ref<EventSource>(*source);
}

int Strand::attach(EventSource &source) {
    const Guard guard(lock_);
    if (is_shut_down()) return ESHUTDOWN;
    sources_.push_back(source);
    source.is_in_strands_list = true;
    ++handles_;
    return 0;
}

void Strand::detach(EventSource &source) {
    {
        const Guard guard(lock_);
        if (std::exchange(source.is_in_strands_list, false)) sources_.remove(source);
        if (--handles_ != 0) return;
    }
    shut_down();
}

} // namespace thrmgr
