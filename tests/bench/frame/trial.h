// One trial: a contender's single turn, in a process of its own.
//
// The process has ended before the next one starts, so no contender's threads can spin during
// another's turn, and none inherits a heap, a CPU mask or a process-wide pool.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace bench {

// Lower is better in every field. A field that the trial does not measure stays 0.
struct Sample {
    double value = 0;                  // the row's figure, in the row's unit
    double cpu = 0;                    // ns of CPU time per job, over all threads
    double switches = 0;               // context switches per job
    double p50 = 0, p99 = 0, p999 = 0; // ns from submit to start
};

// Empty if the trial fails a check, crashes or outlasts `limit_s`; stderr says which.
std::optional<Sample> run_isolated(const std::function<Sample()> &trial, unsigned limit_s);

// Ends a trial's process, handing its result to run_isolated on standard output.
[[noreturn]] void finish_trial(const Sample &sample);

[[noreturn]] void fail(const char *expectation);
inline void require(bool holds, const char *expectation) {
    if (!holds) fail(expectation);
}

// The path of `name` in the directory of the running program.
std::string beside_program(const std::string &name);

int64_t now_ns();
void sleep_ns(int64_t duration);

// Adds up elapsed time, CPU time and context switches over the timed parts of a trial.
class Meter {
public:
    // `part` returns the nanoseconds that count, so that it can leave out its own set-up.
    void add(uint64_t jobs, const std::function<int64_t()> &part);
    // Times the whole of `part`.
    void time(uint64_t jobs, const std::function<void()> &part);
    [[nodiscard]] Sample per_job() const;

private:
    double jobs_ = 0;
    Sample total_;
};

// Calls `part` once, and again until the usual length of a trial times `scale` has passed.
void repeat_for(double scale, const std::function<void()> &part);

} // namespace bench
