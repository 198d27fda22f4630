// The share of the machine that a trial gets.
#pragma once

#include <sys/types.h>

#include <vector>

namespace bench {

enum class Machine {
    kWhole,
    kOneCpu,
    kBusyNeighbour, // another process spins on one of the CPUs
    kOverloaded,    // or one on each
};

// Construct it before any thread starts, since threads inherit the CPU mask.
class MachineShare {
public:
    explicit MachineShare(Machine machine);
    MachineShare(const MachineShare &) = delete;
    MachineShare &operator=(const MachineShare &) = delete;
    ~MachineShare();

private:
    std::vector<pid_t> neighbours_;
};

} // namespace bench
