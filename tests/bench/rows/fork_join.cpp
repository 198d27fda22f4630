// Nested fork and join: groups against oneTBB's task_group.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "../frame/row.h"
#include "../load/ledger.h"
#include "../ours/tree.h"

namespace bench {
namespace {

constexpr int kThreads = 2;

alignas(128) JobId id_before_root;
constexpr tree kTree{(1 << 16) - 1, [](uintptr_t node) { ledger::record(id_before_root + node); }};

Sample measure(double scale, const std::function<void()> &walk) {
    const auto walk_once = [&](Meter &meter) {
        id_before_root = ledger::issue(kTree.nodes).first - 1;
        meter.time(kTree.nodes, walk);
        ledger::verify();
    };
    Meter warm_up;
    Meter meter;
    walk_once(warm_up);
    repeat_for(scale, [&] { walk_once(meter); });
    return meter.per_job();
}

Sample with_groups(double scale) {
    require(our_tree_open(kThreads) == 0, "our pool opens");
    const Sample sample =
        measure(scale, [] { require(our_tree_walk(&kTree) == 0, "every fork and join succeeds"); });
    our_tree_close();
    return sample;
}

void walk_with_tbb(uintptr_t node) {
    if (2 * node < kTree.nodes) {
        tbb::task_group group;
        group.run([node] { walk_with_tbb(2 * node); });
        group.run([node] { walk_with_tbb(2 * node + 1); });
        group.wait();
    }
    kTree.visit(node);
}

// The caller is one of oneTBB's threads, whereas ours only waits.
Sample with_tbb(double scale) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, kThreads);
    tbb::task_arena arena(kThreads);
    return measure(scale, [&] { arena.execute([] { walk_with_tbb(1); }); });
}

std::vector<Row> rows() {
    return {{"groups/fork-join",
             "A binary tree of 65,535 empty jobs on 2 threads, each waiting for its children",
             {{"submit", {"ours"}, with_groups}, {"tbb", {"peer"}, with_tbb}},
             {{"ours", "peer", 0.9}}}};
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
