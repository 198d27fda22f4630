#include "contenders.h"

#include <array>

#include "../ours/ours.h"
#include "../peers/peers.h"

namespace bench {
namespace {

constexpr std::array kPeers{&kGlib, &kApr, &kLibuv, &kAsio, &kTbb, &kMoodycamel};

std::function<Sample(double)> driving(const Load &load, PoolMaker make) {
    return [load, make](double scale) { return drive(load, make, scale); };
}

std::string unit_of(const Load &load) {
    if (load.figure == &Sample::cpu) return "CPU ns per job";
    return load.figure == &Sample::p50 ? "p50 ns" : "ns per job";
}

} // namespace

std::vector<Workload> empty_job_workloads() {
    return {{"empty", "Empty jobs", {.pool = sized(1, 2, 4096)}},
            {"clamd", "Empty jobs with clamd's defaults", {.pool = sized(1, 10, 100)}},
            {"producers", "Empty jobs from several producers", {.pool = sized(4, 4, 1024)}},
            {"crowd", "Empty jobs from a crowd", {.pool = sized(16, 48, 256)}}};
}

Contender ours(const std::string &name, api through, Load load) {
    load.pool.api = through;
    return {name, {"ours"}, driving(load, make_ours)};
}

Row row_of(const Workload &workload, const std::vector<Target> &targets) {
    const Load &load = workload.load;
    return {workload.name,
            workload.description + " " + describe(load.pool),
            {ours("dispatch", API_DISPATCH, load),
             ours("submit", API_SUBMIT, load),
             {"textbook", {}, driving(load, make_textbook)}},
            targets,
            unit_of(load)};
}

void add_unbounded_peers(Row &row, const Load &load) {
    for (const Peer *peer : kPeers) {
        row.contenders.push_back(
            {peer->name, {"peer", "unbounded"}, driving(load, peer->unbounded)});
    }
}

void add_bounded_peers(Row &row, const Load &load) {
    for (const Peer *peer : kPeers) {
        row.contenders.push_back(
            {peer->name + std::string("+sem"), {"peer", "bounded"}, driving(load, peer->bounded)});
    }
}

void add_floor(Row &row, Load load) {
    load.pool.threads = 1;
    row.contenders.push_back({"floor", {}, driving(load, make_floor)});
}

} // namespace bench
