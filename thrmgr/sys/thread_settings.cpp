#include "sys/thread_settings.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bitset>

#include "sys/primitives.hpp"

namespace thrmgr::sys {

namespace {

// Set on the library's own threads, whose real mask is not one to pass on. It is a copy, since the
// host's thread-local destructors may outlast the pool. A sigset_t would take 128 bytes of the
// little static thread-local storage that glibc keeps for dlopen.
class CreatorsMask {
public:
    void set(const sigset_t &mask) {
        for (int number = 1; number < NSIG; ++number)
            blocked_[number - 1] = sigismember(&mask, number) == 1;
        is_set_ = true;
    }

    [[nodiscard]] std::optional<sigset_t> get() const {
        if (!is_set_) return std::nullopt;
        sigset_t mask;
        sigemptyset(&mask);
        for (int number = 1; number < NSIG; ++number) {
            if (blocked_[number - 1]) sigaddset(&mask, number);
        }
        return mask;
    }

private:
    std::bitset<NSIG - 1> blocked_;
    bool is_set_ = false;
};

bool is_real_time(int policy) {
    return policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE;
}

// Higher is more favoured.
int policy_rank(const Scheduling &scheduling) {
    if (is_real_time(scheduling.policy)) return scheduling.priority;
    return scheduling.policy == SCHED_OTHER ? 0 : scheduling.policy == SCHED_BATCH ? -1 : -2;
}

bool have_same_cpus(const Scheduling &one, const Scheduling &other) {
    return CPU_EQUAL_S(sizeof one.cpus, one.cpus.data(), other.cpus.data()) != 0;
}

int count_cpus(const Scheduling &scheduling) {
    return CPU_COUNT_S(sizeof scheduling.cpus, scheduling.cpus.data());
}

void copy_policy(Scheduling &to, const Scheduling &from) {
    to.policy = from.policy;
    to.priority = from.priority;
}

void raise_to(Scheduling &best, const Scheduling &other) {
    CPU_OR_S(sizeof best.cpus, best.cpus.data(), best.cpus.data(), other.cpus.data());
    if (policy_rank(other) > policy_rank(best)) copy_policy(best, other);
    best.nice = std::min(best.nice, other.nice);
}

void lower_to(Scheduling &wanted, const Scheduling &limit) {
    CPU_AND_S(sizeof wanted.cpus, wanted.cpus.data(), wanted.cpus.data(), limit.cpus.data());
    if (count_cpus(wanted) == 0) wanted.cpus = limit.cpus;
    if (policy_rank(wanted) > policy_rank(limit)) copy_policy(wanted, limit);
    wanted.nice = std::max(wanted.nice, limit.nice);
}

// On Linux each of these acts on the calling thread alone.
void change_scheduling(const Scheduling &from, const Scheduling &to) {
    if (!have_same_cpus(from, to)) sched_setaffinity(0, sizeof to.cpus, to.cpus.data());
    if (from.policy != to.policy || from.priority != to.priority) {
        sched_param parameters{};
        parameters.sched_priority = to.priority;
        sched_setscheduler(0, to.policy, &parameters);
    }
    if (from.nice != to.nice) setpriority(PRIO_PROCESS, 0, to.nice);
}

// A profiler's timer signal goes to the thread that used the CPU only if that thread accepts it.
void accept_profiler_signals(const sigset_t &creators_mask) {
    sigset_t accepted;
    sigemptyset(&accepted);
    for (const int number : {SIGPROF, SIGVTALRM}) {
        if (sigismember(&creators_mask, number) == 0) sigaddset(&accepted, number);
    }
    pthread_sigmask(SIG_UNBLOCK, &accepted, nullptr);
}

} // namespace

ThreadId this_thread_id() { return static_cast<ThreadId>(syscall(SYS_gettid)); }

std::optional<Scheduling> Scheduling::of(ThreadId thread) {
    Scheduling found;
    sched_param parameters{};
    sched_getaffinity(thread, sizeof found.cpus, found.cpus.data());
    sched_getparam(thread, &parameters);
    found.priority = parameters.sched_priority;
    found.policy = sched_getscheduler(thread);
    found.nice = getpriority(PRIO_PROCESS, static_cast<id_t>(thread));
    // The id of a thread that has exited may be another process's by now. Signal 0 sends nothing.
    if (thread != getpid() && thread != this_thread_id() &&
        syscall(SYS_tgkill, getpid(), thread, 0) != 0) {
        return std::nullopt;
    }
    if (found.policy > 0 && (found.policy & SCHED_RESET_ON_FORK) != 0) { // see sched(7)
        found.policy &= ~SCHED_RESET_ON_FORK;
        found.nice = is_real_time(found.policy) ? 0 : std::max(found.nice, 0);
        if (is_real_time(found.policy)) copy_policy(found, Scheduling());
    }
    return found;
}

bool Scheduling::operator==(const Scheduling &other) const {
    return have_same_cpus(*this, other) && policy == other.policy && priority == other.priority &&
           nice == other.nice;
}

ThreadSettings::ThreadSettings(ThreadId creator)
    : creator_(creator),
      scheduling_(Scheduling::of(creator).value_or(Scheduling())),
      main_scheduling_(creator == getpid() ? scheduling_
                                           : Scheduling::of(getpid()).value_or(scheduling_)) {
    sigemptyset(&signal_mask_);
    if (creator != this_thread_id()) return;
    if (const auto adopted = per_thread<CreatorsMask>().get()) {
        signal_mask_ = *adopted;
    } else {
        pthread_sigmask(SIG_BLOCK, nullptr, &signal_mask_);
    }
    // A filter may refuse this, and the -1 would then be set as a slack of centuries.
    if (const int slack = prctl(PR_GET_TIMERSLACK); slack >= 0) timer_slack_ = slack;
    std::fegetenv(&floating_point_.emplace());
}

ThreadSettings ThreadSettings::of_this_thread() { return ThreadSettings(this_thread_id()); }

ThreadSettings ThreadSettings::of_main_thread() { return ThreadSettings(getpid()); }

// An operator changes every thread of the process, and a host changes one of its own. So what none
// of the threads at hand still has counts as taken away.
Scheduling ThreadSettings::still_allowed(const Scheduling &own, ThreadId sibling) const {
    const Scheduling of_main = Scheduling::of(getpid()).value_or(own);
    const auto of_sibling = sibling != 0 ? Scheduling::of(sibling) : std::nullopt;
    if (of_sibling == own && of_main == own) return own; // the running pool was changed as a whole
    const auto of_creator = Scheduling::of(creator_);
    // The creator may have had more than any thread that is left.
    if (!of_creator && of_main == main_scheduling_) return scheduling_;

    Scheduling limit = own;
    raise_to(limit, of_main);
    if (of_creator) raise_to(limit, *of_creator);
    if (of_sibling) raise_to(limit, *of_sibling);
    Scheduling allowed = scheduling_;
    lower_to(allowed, limit);
    return allowed;
}

void ThreadSettings::adopt(ThreadId sibling) const {
    const Scheduling own = Scheduling::of(this_thread_id()).value_or(scheduling_);
    if (own != scheduling_) change_scheduling(own, still_allowed(own, sibling));
    if (timer_slack_ && *timer_slack_ != prctl(PR_GET_TIMERSLACK))
        prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(*timer_slack_));
    std::fesetenv(floating_point_ ? &*floating_point_ : FE_DFL_ENV);
    accept_profiler_signals(signal_mask_);
    per_thread<CreatorsMask>().set(signal_mask_);
}

int ThreadSettings::cpu_count() const { return std::max(1, count_cpus(scheduling_)); }

void restore_creators_signal_mask() {
    if (const auto mask = per_thread<CreatorsMask>().get())
        pthread_sigmask(SIG_SETMASK, &*mask, nullptr);
    per_thread<CreatorsMask>() = {};
}

} // namespace thrmgr::sys
