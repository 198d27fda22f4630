// Every other way to submit a job, against the bounded peers' plain job.
#include <unistd.h>

#include <array>

#include "../linkage/request.h"
#include "../load/contenders.h"

namespace bench {
namespace {

// The trial's process becomes `program`, which sends the result in its stead.
Contender in_program(const std::string &name, const std::string &program, const Load &load) {
    return {name, {"ours"}, [program, load](double scale) -> Sample {
                const Request request{load, scale};
                std::array<int, 2> ends{};
                require(pipe(ends.data()) == 0 && dup2(ends[0], STDIN_FILENO) >= 0 &&
                            write(ends[1], &request, sizeof request) == sizeof request,
                        "the request is sent");
                execl(beside_program(program).c_str(), program.c_str(), nullptr);
                fail("the trial program starts");
            }};
}

Row interface_row(const std::string &call, api through, Load load) {
    Row row{"ways-in/" + call,
            "Empty jobs through " + call + ", by lane, group and linkage " + describe(load.pool),
            {},
            {{"ours", "bounded", 2}}};
    add_bounded_peers(row, load);
    load.pool.api = through;
    for (const lanes lane : {LANES_SINGLE, LANES_BULK}) {
        for (const bool grouped : {false, true}) {
            load.pool.lanes = lane;
            load.pool.grouped = grouped;
            const std::string name =
                call + (lane == LANES_BULK ? "-bulk" : "") + (grouped ? "-group" : "");
            row.contenders.push_back(ours(name, through, load));
            row.contenders.push_back(in_program(name + "-static", "trial-static", load));
            row.contenders.push_back(in_program(name + "-dlopen", "trial-dlopen", load));
        }
    }
    return row;
}

std::vector<Row> rows() {
    const Load load = empty_job_workloads().front().load;
    Row batch{"ways-in/batch",
              "Empty jobs in batches of 64 " + describe(load.pool),
              {ours("batch", API_BATCH, load)},
              {{"ours", "bounded", 2}}};
    add_bounded_peers(batch, load);
    return {interface_row("dispatch", API_DISPATCH, load),
            interface_row("submit", API_SUBMIT, load), batch};
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
