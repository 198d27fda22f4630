#include "machine.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "../frame/trial.h"

namespace bench {
namespace {

std::vector<size_t> allowed_cpus() {
    cpu_set_t mask;
    require(sched_getaffinity(0, sizeof mask, &mask) == 0, "the CPU mask is readable");
    std::vector<size_t> cpus;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
    }
    return cpus;
}

void pin_to(size_t cpu) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(cpu, &mask);
    require(sched_setaffinity(0, sizeof mask, &mask) == 0, "the process can be pinned");
}

pid_t start_neighbour(size_t cpu) {
    const pid_t trial = getpid();
    const pid_t neighbour = fork();
    require(neighbour >= 0, "the neighbour starts");
    if (neighbour > 0) return neighbour;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    require(getppid() == trial, "the trial outlives its neighbour");
    pin_to(cpu);
    for (;;) now_ns();
}

} // namespace

MachineShare::MachineShare(Machine machine) {
    const std::vector<size_t> cpus = allowed_cpus();
    if (machine == Machine::kOneCpu) pin_to(cpus.front());
    if (machine == Machine::kBusyNeighbour) neighbours_.push_back(start_neighbour(cpus.front()));
    if (machine != Machine::kOverloaded) return;
    for (const size_t cpu : cpus) neighbours_.push_back(start_neighbour(cpu));
}

MachineShare::~MachineShare() {
    for (const pid_t neighbour : neighbours_) {
        kill(neighbour, SIGKILL);
        waitpid(neighbour, nullptr, 0);
    }
}

} // namespace bench
