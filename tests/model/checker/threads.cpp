// Threads, time, and the choice of who runs next.
//
// Relacy's own random scheduler switches at nearly every step and fires time limits freely, so it
// seldom holds one thread back for long, and never sees a wake-up that a time limit makes up for.
// This one runs the thread of highest priority, and now and then sends it to the back.
#include "model/checker/relacy.hpp"

#include <array>
#include <random>

#include "model/checker/inside.hpp"

namespace model {

std::uint64_t current_run = 0;

namespace {

constexpr unsigned kMostSteps = 200'000;
// A spin lock's contender sleeps for less than this, and may have to wake by the clock. The
// library's other time limits are all longer.
constexpr Nanos kLongestNap = 250'000;
// Each run starts at least this long after the last, so the times that the library keeps in globals
// have passed.
constexpr Nanos kNight = 2'000'000'000;

struct Thread {
    rl::win_waitable_object *handle = nullptr;
    std::int64_t priority = 0;
    const void *blocked_on = nullptr;
    Nanos blocked_at = 0;
    Nanos deadline = kNever;
};

struct Run {
    std::array<Thread, kThreads> threads;
    int started = 1;
    std::int64_t lowest_priority = 0;
    Nanos clock = 0;
    Nanos longest_reliable_timer = 0;

    // The run's temper.
    int steps_per_switch = 0;
    Nanos tick = 0;
    bool disturbed = false; // time jumps, and waits end for no reason
};

Run run;
std::mt19937 dice;
const char settling = 0; // the key that settle blocks on

bool one_in(int count) { return choose(count) == 0; }

template <typename T, std::size_t kCount>
T one_of(const std::array<T, kCount> &choices) {
    return choices[choose(kCount)];
}

class Scheduler : public rl::scheduler<Scheduler, rl::scheduler_thread_info, kThreads> {
public:
    using scheduler::scheduler;
    struct task_t {};

    rl::thread_id_t iteration_begin_impl() {
        dice.seed(iter_);
        const Nanos dawn = (run.clock / kNight + 2) * kNight;
        run = {};
        run.clock = dawn;
        run.steps_per_switch = one_of(std::array{3, 10, 25, 60, 150});
        run.tick = one_of(std::array<Nanos, 3>{600, 2'500, 11'000});
        run.disturbed = one_in(3);
        for (Thread &thread : run.threads) thread.priority = choose(1000);
        return 0;
    }

    rl::thread_id_t schedule_impl(rl::unpark_reason & /*reason*/, unsigned yielding) {
        const bool can_go_on = thread_->state_ == rl::thread_state_running;
        if (can_go_on && one_in(yielding != 0 ? 3 : run.steps_per_switch)) {
            run.threads[thread_->index_].priority = --run.lowest_priority;
        }
        if (run.disturbed) disturb();
        if (running_threads_count == 0) end_standstill();
        for (rl::thread_id_t each = timed_thread_count_; each-- > 0;) {
            const rl::thread_id_t index = timed_threads_[each]->index_;
            if (has_passed(run.threads[index].deadline)) release(index);
        }
        return *std::max_element(running_threads.begin(), running_threads.end(),
                                 [](rl::thread_id_t one, rl::thread_id_t other) {
                                     return run.threads[one].priority < run.threads[other].priority;
                                 });
    }

    bool iteration_end_impl() { return iter_ == params_.iteration_count; }
    rl::iteration_t iteration_count_impl() { return params_.iteration_count; }
    static unsigned rand_impl(unsigned limit, rl::sched_type /*purpose*/) { return dice() % limit; }
    void get_state_impl(std::ostream & /*stream*/) {}
    void set_state_impl(std::istream & /*stream*/) {}
    void on_thread_block(rl::thread_id_t /*thread*/, bool /*yielding*/) {}

private:
    void release(rl::thread_id_t index) {
        run.threads[index].blocked_on = nullptr;
        unpark_thread(index);
    }

    static Nanos next_deadline(Nanos longest) {
        Nanos next = kNever;
        for (const Thread &thread : run.threads) {
            if (thread.blocked_on != nullptr && thread.deadline - thread.blocked_at <= longest) {
                next = std::min(next, thread.deadline);
            }
        }
        return next;
    }

    void disturb() {
        if (spurious_thread_count_ != 0 && one_in(150)) {
            release(spurious_threads_[choose(spurious_thread_count_)]->index_);
        }
        if (!one_in(60)) return;
        const Nanos next = next_deadline(kNever);
        if (next != kNever) run.clock = std::max(run.clock, next);
    }

    void end_standstill() {
        if (has_passed(next_deadline(kNever))) return;
        Nanos next = next_deadline(kLongestNap);
        for (int index = 0; index < kThreads && next == kNever; ++index) {
            if (run.threads[index].blocked_on == &settling) return release(index);
        }
        if (next == kNever) next = next_deadline(run.longest_reliable_timer);
        if (next == kNever) fail("missed wake-up: only a time limit could end the standstill");
        run.clock = next;
    }
};

struct Test : rl::test_suite<Test, 1> {
    static constexpr rl::thread_id_t dynamic_thread_count = kThreads - 1;
    static inline std::uint64_t runs = 0;

    static void before() {
        current_run = ++runs;
        forget_notes();
    }
    static void thread(unsigned /*index*/) { scenario_of(current_run).body(); }
    static void after() {
        recycle_heap();
        current_run = 0;
    }
};

// Relacy hands out its dynamic threads from the last one down.
int index_of_started(int count) { return kThreads - count; }

} // namespace

void explore(std::uint64_t runs) {
    std::ostream nowhere(nullptr);
    rl::test_params params;
    params.iteration_count = runs;
    params.execution_depth_limit = kMostSteps;
    params.output_stream = params.progress_stream = &nowhere;
    const rl::test_result_e result = rl::run_test<Test, Scheduler>(params, nowhere, false);
    if (result != rl::test_result_success) fail("%s", rl::test_result_str(result));
}

int choose(int count) { return static_cast<int>(dice() % count); }

int this_thread() { return rl::ctx().current_thread(); }

const std::size_t *vector_clock() { return rl::ctx().threadx_->acq_rel_order_; }

void step() { rl::ctx().sched(); }

void yield() { rl::ctx().yield(1, RL_INFO); }

int start_thread(void *(*main)(void *), void *arg) {
    if (run.started == kThreads) fail("the run starts more than %d threads", kThreads);
    const int index = index_of_started(run.started++);
    note("starts thread", nullptr, index, CALLER);
    run.threads[index].handle = rl::ctx().create_thread(main, arg);
    step();
    return index;
}

void join_thread(int thread) {
    note("joins thread", nullptr, thread, CALLER);
    run.threads[thread].handle->wait(false, false, RL_INFO);
}

void join_all_threads() {
    for (int count = 1; count < run.started; ++count) join_thread(index_of_started(count));
}

bool have_all_exited() {
    return std::ranges::all_of(run.threads, [](const Thread &thread) {
        return thread.handle == nullptr || thread.handle->is_signaled(RL_INFO);
    });
}

void block_on(const void *key, Nanos deadline, bool spurious) {
    Thread &thread = run.threads[this_thread()];
    thread.blocked_on = key;
    thread.blocked_at = run.clock;
    thread.deadline = deadline;
    // Relacy calls it a deadlock unless some blocked thread is marked as timed.
    rl::ctx().park_current_thread(deadline != kNever || key == &settling, spurious, false, RL_INFO);
}

void wake_blocked_on(const void *key, int most) {
    const int first = most < kThreads ? choose(kThreads) : 0;
    for (int count = 0; count < kThreads && most != 0; ++count) {
        const int index = (first + count) % kThreads;
        if (run.threads[index].blocked_on != key) continue;
        --most;
        run.threads[index].blocked_on = nullptr;
        rl::ctx().unpark_thread(index, false, RL_INFO);
    }
}

void settle() {
    note("settles", nullptr, 0, CALLER);
    block_on(&settling);
}

void Tally::add(int amount) {
    step();
    value_ += amount;
    note("tallies", this, value_, CALLER);
    wake_blocked_on(this);
    step();
}

void Tally::await(int least) const {
    note("awaits", this, least, CALLER);
    while (value_ < least) block_on(this);
}

int Tally::value() const { return value_; }

Nanos now() { return run.clock += run.tick; }

bool has_passed(Nanos deadline) { return run.clock >= deadline; }

void pass_time(Nanos duration) {
    run.clock += duration;
    step();
}

void rely_on_timers(Nanos longest) { run.longest_reliable_timer = longest; }

} // namespace model
