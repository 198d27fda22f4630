// The share of the machine that a trial gets.
#pragma once

#include <sys/types.h>

namespace bench {

enum class Machine {
    kWhole,
    kOneCpu,
    kBusyNeighbour, // another process spins on one of the CPUs
};

// Construct it before any thread starts, since threads inherit the CPU mask.
class MachineShare {
public:
    explicit MachineShare(Machine machine);
    MachineShare(const MachineShare &) = delete;
    MachineShare &operator=(const MachineShare &) = delete;
    ~MachineShare();

private:
    pid_t neighbour_ = 0;
};

} // namespace bench
