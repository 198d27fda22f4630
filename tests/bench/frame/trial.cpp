#include "trial.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <thread>

namespace bench {
namespace {

// Long enough to span many scheduler time slices.
constexpr double kTrialNs = 100e6;

Sample process_usage() {
    rusage usage{};
    timespec cpu{};
    require(getrusage(RUSAGE_SELF, &usage) == 0, "getrusage succeeds");
    require(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu) == 0, "the CPU clock is readable");
    return {.cpu = static_cast<double>(cpu.tv_sec) * 1e9 + static_cast<double>(cpu.tv_nsec),
            .switches = static_cast<double>(usage.ru_nvcsw + usage.ru_nivcsw)};
}

} // namespace

std::optional<Sample> run_isolated(const std::function<Sample()> &trial, unsigned limit_s) {
    std::array<int, 2> ends{};
    require(pipe(ends.data()) == 0, "a pipe opens");
    const pid_t child = fork();
    require(child >= 0, "a trial's process starts");
    if (child == 0) {
        require(dup2(ends[1], STDOUT_FILENO) >= 0, "the result pipe becomes standard output");
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(limit_s);
        finish_trial(trial());
    }
    close(ends[1]);
    int status = 0;
    require(waitpid(child, &status, 0) == child, "a trial's process is reaped");
    Sample sample;
    const bool complete = status == 0 && read(ends[0], &sample, sizeof sample) == sizeof sample;
    close(ends[0]);
    if (complete) return sample;
    if (WIFSIGNALED(status)) {
        const int cause = WTERMSIG(status);
        (void)std::fprintf(
            stderr, "bench: %s\n",
            cause == SIGALRM ? "timed out: a hang, or a lost job" : sigdescr_np(cause));
    }
    return std::nullopt;
}

void finish_trial(const Sample &sample) {
    require(write(STDOUT_FILENO, &sample, sizeof sample) == sizeof sample, "the result is sent");
    _exit(0);
}

void fail(const char *expectation) {
    (void)std::fprintf(stderr, "bench: expected that %s\n", expectation);
    _exit(1);
}

std::string beside_program(const std::string &name) {
    return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

int64_t now_ns() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void sleep_ns(int64_t duration) { std::this_thread::sleep_for(std::chrono::nanoseconds(duration)); }

void Meter::add(uint64_t jobs, const std::function<int64_t()> &part) {
    const Sample before = process_usage();
    total_.value += static_cast<double>(part());
    const Sample after = process_usage();
    total_.cpu += after.cpu - before.cpu;
    total_.switches += after.switches - before.switches;
    jobs_ += static_cast<double>(jobs);
}

void Meter::time(uint64_t jobs, const std::function<void()> &part) {
    add(jobs, [&] {
        const int64_t start = now_ns();
        part();
        return now_ns() - start;
    });
}

Sample Meter::per_job() const {
    return {.value = total_.value / jobs_,
            .cpu = total_.cpu / jobs_,
            .switches = total_.switches / jobs_};
}

void repeat_for(double scale, const std::function<void()> &part) {
    const int64_t end = now_ns() + static_cast<int64_t>(kTrialNs * scale);
    do {
        part();
    } while (now_ns() < end);
}

} // namespace bench
