#include "pool/cancel.hpp"

#include "job/job_scope.hpp"
#include "pool/drain.hpp"
#include "pool/handlers.hpp"
#include "queue/withdraw.hpp"

namespace thrmgr {

namespace {

void drop_all(std::span<const DroppedJob> jobs) {
    for (; !jobs.empty(); jobs = jobs.subspan(1)) {
        JobScope::drop(jobs);
        auto &engine = static_cast<Engine &>(*jobs.front().pool);
        Deferred deferred;
        end_drop(engine.queues, jobs.front().job, deferred);
        engine.finish(deferred);
    }
}

// For a change that may refuse any of them.
void wake_all_producers(Queues &queues) {
    Wakeups wakeups;
    const Guard guard(queues.tail_lock);
    queues.slots.line.wake_all(wakeups);
    queues.bulk_slots.line.wake_all(wakeups);
}

// The pause keeps workers from starting the jobs between two batches.
bool withdraw_for_discard(Engine &engine, DropList &list) {
    Queues &queues = engine.queues;
    {
        const AtRest at_rest(queues);
        queues.phase = std::max(queues.phase, Phase::discarding);
        queues.dispatcher.freeze_droppable();
        ++queues.pauses;
    }
    const bool is_complete = withdraw_all_but_classic(queues, list);
    {
        const Guard guard(queues.head_lock);
        --queues.pauses;
    }
    engine.workers.notify_if_work();
    return is_complete;
}

void discard(Engine &engine, Clients &clients) {
    for (bool is_complete = false; !is_complete;) {
        DropList list;
        is_complete = withdraw_for_discard(engine, list);
        engine.cancelled.store(true, std::memory_order_release);
        wake_all_producers(engine.queues);
        clients.for_each(&Client::shut_down); // first, since a drop may wait for one
        trim(engine.queues, true);
        drop_all(list.jobs());
    }
    clients.for_each(&Client::discard);
}

// Repeats `step` until it says that it is done, with the locks let go between batches.
template <typename Step>
void withdraw_in_batches(Engine &engine, Step step) {
    for (bool is_done = false; !is_done;) {
        Deferred deferred;
        {
            const AtRest at_rest(engine.queues);
            is_done = step(deferred);
        }
        engine.finish(deferred);
    }
}

// The cursor keeps the place between batches, and nothing starts until the last. If it takes any,
// the caller ends the purge.
NodeList take_matching(Engine &engine, JobQueue &strand, thrmgr_fn run, void *arg) {
    Queues &queues = engine.queues;
    NodeList taken;
    Node cursor(Node::Kind::cursor, {});
    std::optional<std::uint32_t> left; // events that come later are not looked at
    withdraw_in_batches(engine, [&](Deferred &deferred) UNCHECKED_LOCKING {
        Node *next = left ? cursor.links.next : strand.nodes.front();
        if (left) {
            strand.nodes.remove(cursor);
            --strand.cursors;
        }
        left = left.value_or(strand.size);
        for (std::size_t step = 0; step < DropList::kBatch && next != nullptr && *left != 0;
             ++step) {
            Node &node = *std::exchange(next, next->links.next);
            *left -= node.kind != Node::Kind::cursor ? 1 : 0;
            if (node.kind != Node::Kind::event || (run != nullptr && run != node.job.run) ||
                (arg != nullptr && arg != node.job.arg)) {
                continue;
            }
            if (taken.empty()) ++strand.purges;
            (void)withdraw_node(queues, strand, node, deferred);
            taken.push_back(node);
        }
        const bool is_done = next == nullptr || *left == 0;
        if (!is_done) {
            strand.nodes.insert_before(next, cursor);
            ++strand.cursors;
        }
        update_queue(queues, strand, deferred);
        return is_done;
    });
    return taken;
}

} // namespace

void terminate_group(Group &group) {
    const Group::Walk walk(group);
    group.refuse_jobs();
    for (bool is_complete = false; !is_complete;) {
        DropList list;
        is_complete = true;
        for (Share *share = walk.first(); share != nullptr; share = share->next) {
            Queues &queues = Engine::of(*share).queues;
            if (!withdraw_jobs_of(queues, *share, list)) is_complete = false;
            wake_all_producers(queues);
            trim(queues, true);
        }
        group.cancelled.store(true, std::memory_order_release);
        drop_all(list.jobs());
    }
}

void close_pool(Engine &engine, Clients &clients, thrmgr_close_t mode) {
    const DrainHold hold(engine); // a client may have work that this call has yet to queue or drop
    clients.close();
    if (mode == THRMGR_DISCARD) return discard(engine, clients);
    {
        const AtRest at_rest(engine.queues);
        engine.queues.phase = std::max(engine.queues.phase, Phase::finishing);
    }
    wake_all_producers(engine.queues);
    clients.for_each(&Client::shut_down);
}

void close_queue(Engine &engine, JobQueue &queue) {
    {
        Wakeups wakeups;
        const Guard tail(engine.queues.tail_lock);
        const Guard head(engine.queues.head_lock);
        queue.is_closed = true;
        if (const Capacity *own = queue.capacity()) return own->line.wake_all(wakeups);
    }
    wake_all_producers(engine.queues);
}

NodeState withdraw(Engine &engine, JobQueue &queue, Node &node, Withdrawal how) {
    Queues &queues = engine.queues;
    NodeState found = NodeState::neither;
    bool has_follow_up = false;
    Deferred deferred;
    {
        const Guard tail(queues.tail_lock);
        const Guard head(queues.head_lock);
        if (how == Withdrawal::retire) node.retired = true;
        if (node.running) {
            found = NodeState::running;
            if (how == Withdrawal::cancel) node.cancelled.store(true, std::memory_order_release);
        } else if (node.queued) {
            found = NodeState::was_queued;
        }
        if (node.queued) {
            if (queue.kind == JobQueue::Kind::strand) deferred.node = &node;
            has_follow_up = withdraw_node(queues, queue, node, deferred);
        }
    }
    engine.finish(deferred);
    if (has_follow_up) queue.follow_up();
    return found;
}

void withdraw_all(Engine &engine, JobQueue &queue) {
    bool has_follow_up = false;
    withdraw_in_batches(engine, [&](Deferred &deferred) UNCHECKED_LOCKING {
        for (std::size_t step = 0; step < DropList::kBatch && queue.size != 0; ++step) {
            if (withdraw_node(engine.queues, queue, *queue.front(), deferred)) has_follow_up = true;
        }
        return queue.size == 0;
    });
    if (has_follow_up) queue.follow_up();
}

std::size_t purge(Engine &engine, JobQueue &strand, thrmgr_fn run, void *arg) {
    const DrainHold hold(engine);
    std::size_t count = 0;
    for (NodeList taken = take_matching(engine, strand, run, arg); !taken.empty(); ++count) {
        Node &event = *taken.pop_front();
        const DroppedJob dropped{event.job, &engine};
        event.dispose();
        JobScope::drop({&dropped, 1});
    }
    if (count == 0) return 0;
    withdraw_in_batches(engine, [&](Deferred &deferred) UNCHECKED_LOCKING {
        --strand.purges;
        update_queue(engine.queues, strand, deferred);
        return true;
    });
    run_handlers_if_no_worker(engine, strand);
    return count;
}

} // namespace thrmgr
