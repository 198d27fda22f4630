#include "stats/clamd_format.hpp"

#include <algorithm>
#include <array>

#include "stats/snapshot.hpp"
#include "sys/escape.hpp"

namespace thrmgr {

namespace {

using sys::Text;

// With the age between them, these keep a worker's line within 1,000 bytes.
constexpr std::size_t kCommandWidth = 200;
constexpr std::size_t kFileWidth = 770;

sys::Fixed seconds(Nanos time) { return {static_cast<double>(time) / sys::kSecond, 6}; }

sys::Fixed mebibytes(std::size_t bytes) { return {static_cast<double>(bytes) / (1U << 20U), 3}; }

// clamdtop ends the command at its first space, and a person takes IDLE for a worker at rest.
std::string_view command_word(const WorkerSnapshot &worker, std::span<char> room) {
    if (!worker.busy) return "IDLE";
    const std::string_view word = sys::escape(worker.command.view(), room);
    std::ranges::replace(room.first(word.size()), ' ', '_');
    if (word == "IDLE") return "IDLE_";
    return word.empty() ? "N/A" : word;
}

void add_queue(Text &report, const PoolSnapshot &pool) {
    report.add("QUEUE: ", pool.stats.queued_single + pool.stats.queued_bulk, " items");
    for (const thrmgr_lane_t lane : {THRMGR_BULK, THRMGR_SINGLE}) {
        const LaneWaits &waits = pool.waits[lane];
        if (waits.count == 0) continue;
        report.add(" min_wait: ", seconds(waits.least), " max_wait: ", seconds(waits.most),
                   " avg_wait: ", seconds(waits.mean));
    }
    report.add('\n');
}

void add_worker(Text &report, const WorkerSnapshot &worker) {
    std::array<char, kCommandWidth> command{};
    std::array<char, kFileWidth> file{};
    report.add('\t', command_word(worker, command), ' ', seconds(worker.age), ' ',
               sys::escape_end(worker.file.view(), file), '\n');
}

void add_pool(Text &report, const PoolSnapshot &pool, bool primary) {
    const auto idle = std::ranges::count(pool.workers, false, &WorkerSnapshot::busy);
    const Nanos timeout = pool.idle_timeout == sys::kNever
                              ? -1
                              : (pool.idle_timeout + sys::kSecond - 1) / sys::kSecond;
    report.add("STATE: ", pool.closed ? "EXIT " : "VALID ", primary ? "PRIMARY\n" : "\n");
    report.add("THREADS: live ", pool.workers.size(), "  idle ", idle, " max ",
               pool.stats.max_threads, " idle-timeout ", timeout, '\n');
    add_queue(report, pool);
    for (const WorkerSnapshot &worker : pool.workers) add_worker(report, worker);
    report.add('\n');
}

void add_memory(Text &report) {
    const std::optional<EngineMemory> memory = measure_engines();
    if (!memory) return report.fail();
    report.add("MEMSTATS: heap N/A mmap N/A used N/A free N/A releasable N/A pools ",
               memory->engines, " pools_used ", mebibytes(memory->used), "M pools_total ",
               mebibytes(memory->total), "M\n");
}

} // namespace

Text clamd_report() {
    Text report;
    sys::Vector<PoolSnapshot> pools;
    if (!snapshot_pools(Detail::workers, pools)) report.fail();
    const PoolSnapshot *primary = pools.empty() ? nullptr : &pools.back();
    for (const PoolSnapshot &pool : pools) primary = pool.has_handler ? &pool : primary;

    report.add("POOLS: ", pools.size(), "\n\n");
    for (const PoolSnapshot &pool : pools) add_pool(report, pool, &pool == primary);
    add_memory(report);
    report.add("END");
    return report;
}

} // namespace thrmgr
