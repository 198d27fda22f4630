// Holds all of a pool's queued work, and decides what starts next.
//
//     strand, strand, ..., the lanes           round robin; a strand's turn is its quantum
//                            |
//                   single lane : bulk lane    four to one
//                            |
//         the fifo, forks, forks, requests     round robin; a turn is one job
//
// So an event waits for about one job, however long the backlog. Turns alone would let slow or
// numerous strands starve the lanes, so the lanes also go first while events have had more time.
//
// It has no lock of its own. Apart from the tails of the fifos, it needs the pool's head lock.
#pragma once

#include "queue/fifo.hpp"
#include "queue/rotation.hpp"

namespace thrmgr {

class Dispatcher {
public:
    // Where the next work comes from: the front of `queue`, or else of the lane's fifo.
    struct Choice {
        bool has_work;
        thrmgr_lane_t lane;
        JobQueue *queue;
    };

    Fifo &fifo(thrmgr_lane_t lane) { return fifos_[lane]; }

    // Uses up a turn, so the caller has to start what is chosen.
    [[gnu::always_inline]] Choice choose() {
        if (startable_nodes_ != 0) [[unlikely]]
            return choose_among_queues();
        const bool single = fifos_[THRMGR_SINGLE].has_job();
        const bool bulk = fifos_[THRMGR_BULK].has_job();
        return {single || bulk, choose_lane(single, bulk), nullptr};
    }

    void add(JobQueue &queue, Node &node);
    void remove(JobQueue &queue, Node &node);
    // Removes the front node, and counts it as running.
    Node &start_front(JobQueue &queue);
    // A strand that `may_go_on` keeps its turn until its quantum is used.
    void end_running(JobQueue &queue, bool may_go_on);
    // For after any other change that decides whether the queue may start work.
    void update(JobQueue &queue);

    // Counts worker time toward the balance between events and jobs.
    void charge(bool is_job, Nanos time);

    // From now on, strands and schedulers start only handlers. The rest is left for the closer.
    void freeze_droppable() { is_discarding_ = true; }
    [[nodiscard]] bool is_frozen(const JobQueue &queue) const;
    [[nodiscard]] bool may_start(const JobQueue &queue) const;

    // How many workers could start something now. It may be too high until the next choice.
    [[nodiscard]] std::uint64_t startable() {
        return fifos_[THRMGR_SINGLE].size() + fifos_[THRMGR_BULK].size() + startable_nodes_;
    }
    [[nodiscard]] bool fifos_are_empty() {
        return !fifos_[THRMGR_SINGLE].has_job() && !fifos_[THRMGR_BULK].has_job();
    }
    // Counting what may not start yet.
    [[nodiscard]] bool has_queued() { return queued_nodes_ != 0 || !fifos_are_empty(); }
    [[nodiscard]] bool has_queued_besides_callbacks() {
        return queued_nodes_ != queued_callbacks_ || !fifos_are_empty();
    }

    // The queues that have jobs to start in the lane.
    [[nodiscard]] const sys::List<JobQueue> &queues(thrmgr_lane_t lane) const {
        return rotations_[lane].queues();
    }

    // Both locks.
    [[nodiscard]] QueueTimes times(thrmgr_lane_t lane);

private:
    static constexpr int kSinglesPerBulk = 4;

    thrmgr_lane_t choose_lane(bool single_has_work, bool bulk_has_work) {
        lanes_went_last_ = true;
        if (!bulk_has_work || (single_has_work && singles_in_row_++ != kSinglesPerBulk))
            return THRMGR_SINGLE;
        singles_in_row_ = 0;
        return THRMGR_BULK;
    }

    Choice choose_among_queues();
    Choice choose_once();
    bool has_work(thrmgr_lane_t lane) {
        return !rotations_[lane].empty() || fifos_[lane].has_job();
    }
    Rotation &rotation_of(const JobQueue &queue);
    void set_startable(JobQueue &queue, std::uint32_t count, bool keeps_turn = false);

    PerLane<Fifo> fifos_{Fifo(THRMGR_SINGLE), Fifo(THRMGR_BULK)};

    std::uint64_t startable_nodes_ = 0;
    int singles_in_row_ = 0;
    bool lanes_went_last_ = true;
    bool is_discarding_ = false;
    Nanos events_lead_ = 0; // how much more worker time events have had than jobs
    std::uint64_t queued_nodes_ = 0;
    std::uint64_t queued_callbacks_ = 0;
    Rotation strands_;
    PerLane<Rotation> rotations_;
    PerLane<QueueTimes> node_times_; // of queued nodes that are jobs; `oldest` is not kept
};

} // namespace thrmgr
