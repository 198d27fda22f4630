#include "queue/withdraw.hpp"

namespace thrmgr {

namespace {

// One hold of the locks, in which up to `room` jobs are taken out.
class Batch {
public:
    Batch(Queues &queues, DropList &list) : room(list.make_room()), queues_(queues), list_(list) {}
    ~Batch() { dispose_all(emptied_); }
    Batch(const Batch &) = delete;
    Batch &operator=(const Batch &) = delete;

    void take_from_fifo(thrmgr_lane_t lane, Ticket ticket) UNCHECKED_LOCKING {
        if (lane == THRMGR_BULK) free_slot(queues_.bulk_slots, queues_.freed_bulk_slots, wakeups_);
        ++queues_.unfinished;
        add(queues_.dispatcher.fifo(lane).take(ticket));
    }

    // False if some are left.
    bool take_forks(JobQueue &forks) UNCHECKED_LOCKING {
        for (; forks.size != 0 && room != 0; --room) {
            Node &node = *forks.front();
            queues_.dispatcher.remove(forks, node);
            leave_queue(queues_, forks, node, wakeups_);
            add(node.job);
            emptied_.push_back(node);
        }
        return forks.size == 0;
    }

    std::size_t room;

private:
    void add(const Job &job) UNCHECKED_LOCKING {
        free_slot(queues_.slots, queues_.freed_slots, wakeups_);
        ++queues_.dropped;
        list_.add({job, &queues_.pool});
    }

    Queues &queues_;
    DropList &list_;
    Wakeups wakeups_;
    NodeList emptied_;
};

// Repeats `step` until it says that it is done. False if the list fills up first.
template <typename Step>
bool in_batches(Queues &queues, DropList &list, Step step) {
    for (;;) {
        Batch batch(queues, list);
        const bool is_full = batch.room == 0;
        const AtRest at_rest(queues);
        if (step(batch)) return true;
        if (is_full) return false;
    }
}

// Tells workers and helpers of a queue that could not start work, if it now can.
void announce(Queues &queues, JobQueue &queue, Deferred &deferred)
    REQUIRES(queues.tail_lock, queues.head_lock) {
    if (queue.startable == 0) return;
    queues.note_arrival();
    queues.queue_waiters.wake_helpers(deferred.wakeups, &queue);
    wake_helpers_of(queue, deferred.wakeups);
    deferred.needs_worker = true;
}

bool is_classic(const JobQueue &forks) {
    return static_cast<Group *>(forks.front()->job.group())->kind() == Group::Kind::classic;
}

} // namespace

bool withdraw_jobs_of(Queues &queues, Share &share, DropList &list) {
    return in_batches(queues, list, [&](Batch &batch) {
        if (group_of(share).kind() == Group::Kind::classic) return true;
        for (const thrmgr_lane_t lane : kLanes) {
            for (Ticket ticket = 0; (ticket = queues.dispatcher.fifo(lane).oldest_of(share)) != 0;
                 --batch.room) {
                if (batch.room == 0) return false;
                batch.take_from_fifo(lane, ticket);
            }
        }
        return batch.take_forks(share.forks);
    });
}

// Squeezing only raises a job's ticket, so a search that resumes misses none.
bool withdraw_all_but_classic(Queues &queues, DropList &list) {
    PerLane<Ticket> resume_at{1, 1};
    return in_batches(queues, list, [&](Batch &batch) {
        for (const thrmgr_lane_t lane : kLanes) {
            Ticket &ticket = resume_at[lane];
            while (ticket != 0 && queues.dispatcher.fifo(lane).find_droppable(ticket, batch.room))
                batch.take_from_fifo(lane, ticket);
            if (ticket != 0) return false;
        }
        for (const thrmgr_lane_t lane : kLanes) {
            for (JobQueue *next = queues.dispatcher.queues(lane).front(); next != nullptr;) {
                JobQueue &queue = *std::exchange(next, next->links.next);
                if (queue.kind != JobQueue::Kind::forks || is_classic(queue)) continue;
                if (!batch.take_forks(queue)) return false;
            }
        }
        return true;
    });
}

void end_drop(Queues &queues, const Job &job, Deferred &deferred) {
    const Guard guard(queues.head_lock);
    --queues.unfinished;
    auto *group = static_cast<Group *>(job.group());
    if (group != nullptr && group->end_job(deferred.wakeups).must_free) deferred.group = group;
    wake_idle_waiters(queues, deferred);
}

bool withdraw_node(Queues &queues, JobQueue &queue, Node &node, Deferred &deferred) {
    const bool could_start = queue.startable != 0;
    queues.dispatcher.remove(queue, node);
    leave_queue(queues, queue, node, deferred.wakeups);
    if (node.kind == Node::Kind::job) {
        free_slot(queues.slots, queues.freed_slots, deferred.wakeups);
        ++queues.dropped;
    }
    queues.unfinished -= node.awaited ? 1 : 0;
    if (!could_start) announce(queues, queue, deferred);
    queues.queue_waiters.wake_all(deferred.wakeups, &queue);
    wake_idle_waiters(queues, deferred);
    if (queue.is_idle()) deferred.idle_queue = sys::Ref<JobQueue>::adopt(&queue);
    return queue.on_end(node, false, deferred.wakeups);
}

void update_queue(Queues &queues, JobQueue &queue, Deferred &deferred) {
    const bool could_start = queue.startable != 0;
    queues.dispatcher.update(queue);
    if (!could_start) announce(queues, queue, deferred);
}

void trim(Queues &queues, bool keep_spares) {
    for (const thrmgr_lane_t lane : kLanes) {
        for (bool more = true; more;) {
            const Guard tail(queues.tail_lock);
            const Guard head(queues.head_lock);
            more = queues.dispatcher.fifo(lane).trim(keep_spares);
        }
    }
}

} // namespace thrmgr
