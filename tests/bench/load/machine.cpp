#include "machine.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "../frame/trial.h"

namespace bench {
namespace {

void pin_to_first_cpu() {
    cpu_set_t cpus;
    require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "the CPU mask is readable");
    size_t first = 0;
    while (!CPU_ISSET(first, &cpus)) ++first;
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "the process can be pinned");
}

} // namespace

MachineShare::MachineShare(Machine machine) {
    if (machine == Machine::kOneCpu) pin_to_first_cpu();
    if (machine != Machine::kBusyNeighbour) return;
    const pid_t trial = getpid();
    neighbour_ = fork();
    require(neighbour_ >= 0, "the neighbour starts");
    if (neighbour_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    require(getppid() == trial, "the trial outlives its neighbour");
    pin_to_first_cpu();
    for (;;) now_ns();
}

MachineShare::~MachineShare() {
    if (neighbour_ == 0) return;
    kill(neighbour_, SIGKILL);
    waitpid(neighbour_, nullptr, 0);
}

} // namespace bench
