// The CPU quota, read from made-up /proc and cgroup trees.
#include <filesystem>
#include <fstream>
#include <string>

#include "sys/cpus.hpp"

#include "support/support.h"

namespace {

const std::string kMountV2 =
    "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n";
const std::string kMountsV1 =
    "24 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
    "40 30 0:35 / /sys/fs/cgroup/cpuset rw shared:15 - cgroup cgroup rw,cpuset\n"
    "41 30 0:36 / /sys/fs/cgroup/cpu,cpuacct rw shared:16 - cgroup cgroup rw,cpu,cpuacct\n";

// A scratch folder that stands for the root of a machine.
class Machine {
public:
    Machine(const std::string &membership, const std::string &mounts)
        : root_(std::filesystem::temp_directory_path() / "thrmgr-cgroup-XXXXXX") {
        assert_non_null(mkdtemp(root_.data()));
        write("/proc/self/cgroup", membership);
        write("/proc/self/mountinfo", mounts);
    }
    ~Machine() { std::filesystem::remove_all(root_); }

    void write(const std::string &path, const std::string &text) const {
        const std::filesystem::path file = root_ + path;
        std::filesystem::create_directories(file.parent_path());
        std::ofstream(file) << text;
    }

    // Sets the quota of a group under the usual mount point of its version.
    void set_quota(int version, const std::string &group, long quota, long period = 100000) const {
        const std::string amount = std::to_string(quota);
        if (version == 2) {
            write("/sys/fs/cgroup" + group + "/cpu.max",
                  (quota < 0 ? "max" : amount) + " " + std::to_string(period) + "\n");
            return;
        }
        const std::string folder = "/sys/fs/cgroup/cpu,cpuacct" + group;
        write(folder + "/cpu.cfs_quota_us", amount + "\n");
        write(folder + "/cpu.cfs_period_us", std::to_string(period) + "\n");
    }

    int limit() const { return thrmgr::sys::cgroup_cpu_limit(root_).value_or(-1); }

private:
    std::string root_;
};

Machine machine_in(int version, const std::string &group) {
    if (version == 2) return {"0::" + group + "\n", kMountV2};
    return {"5:cpuset:/elsewhere\n4:cpu,cpuacct:" + group + "\n1:name=systemd:/x\n", kMountsV1};
}

} // namespace

TEST(a_quota_is_rounded_up_on_the_group_or_on_any_parent) {
    const long cases[][3] = {{50000, 100000, 1},  {100000, 100000, 1},        {250000, 100000, 3},
                             {100001, 100000, 2}, {1000, 1000000, 1},         {200000, 50000, 4},
                             {-1, 100000, 0},     {3000000000, 1000000, 3000}};
    for (const int version : {1, 2}) {
        for (const char *limited : {"/a/b", "/a", ""}) {
            const Machine machine = machine_in(version, "/a/b");
            machine.set_quota(version, "/a/b", -1);
            for (const auto &[quota, period, cpus] : cases) {
                machine.set_quota(version, limited, quota, period);
                assert_int_equal(machine.limit(), cpus);
            }
        }
    }
}

TEST(the_tightest_quota_on_the_path_wins) {
    for (const int version : {1, 2}) {
        const Machine machine = machine_in(version, "/a/b/c");
        machine.set_quota(version, "/a", 600000);
        machine.set_quota(version, "/a/b/c", 800000);
        machine.set_quota(version, "/a/sibling", 100000);
        machine.set_quota(version, "/a/b/c/child", 100000);
        machine.set_quota(version, "/elsewhere", 100000);
        assert_int_equal(machine.limit(), 6);
        machine.set_quota(version, "/a/b/c", 200000);
        assert_int_equal(machine.limit(), 2);
    }
}

TEST(a_container_sees_its_own_group_at_the_mount_point) {
    for (const int version : {1, 2}) {
        const Machine with_namespace = machine_in(version, "/");
        with_namespace.set_quota(version, "", 250000);
        assert_int_equal(with_namespace.limit(), 3);
    }
    const Machine without_namespace(
        "4:cpuacct,cpu:/docker/abc/service\n",
        "41 30 0:36 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpuacct,cpu\n");
    without_namespace.set_quota(1, "", 400000);
    assert_int_equal(without_namespace.limit(), 4);
    without_namespace.set_quota(1, "/service", 200000);
    assert_int_equal(without_namespace.limit(), 2);
}

TEST(a_mount_of_some_other_group_is_ignored) {
    const Machine machine("0::/docker/abcdef\n",
                          "50 24 0:30 /docker/abc /mnt rw - cgroup2 none rw\n" + kMountV2);
    machine.write("/mnt/cpu.max", "100000 100000\n");
    machine.set_quota(2, "/docker/abcdef", 500000);
    assert_int_equal(machine.limit(), 5);
}

TEST(a_hybrid_machine_has_its_quota_in_version_one) {
    const Machine machine(
        "4:cpu,cpuacct:/a\n0::/b\n",
        "31 30 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n" + kMountsV1);
    machine.set_quota(1, "/a", 300000);
    assert_int_equal(machine.limit(), 3);
}

TEST(names_may_hold_spaces_and_colons) {
    const Machine machine(
        "0::/my slice/a:b\n",
        "35 24 0:30 /my\\040slice /mnt/c\\040g rw shared:9 master:2 - cgroup2 none rw\n");
    machine.write("/mnt/c g/a:b/cpu.max", "200000 100000\n");
    assert_int_equal(machine.limit(), 2);
}

TEST(missing_or_garbled_files_mean_no_limit) {
    assert_int_equal(thrmgr::sys::cgroup_cpu_limit("/dev/null").value_or(-1), 0);
    assert_int_equal(Machine("", "").limit(), 0);
    assert_int_equal(
        Machine("garbage\n:\n0::\n", kMountV2 + "-\n1 2 3\n1 2 3 4 5 - \n\\\n").limit(), 0);
    const Machine machine = machine_in(2, "/a");
    for (const char *text : {"", "\n", "max", "junk 5", "100000 0", "0 100000", "-5 100000", "5 -1",
                             "99999999999999999999999 100000"}) {
        machine.write("/sys/fs/cgroup/a/cpu.max", text);
        assert_int_equal(machine.limit(), 0);
    }
}

TEST(a_huge_quota_does_not_wrap_to_a_small_one) {
    const Machine machine = machine_in(2, "/a");
    for (const char *text : {"4294967297000 1000\n", "9223372036854775807 1000\n"}) {
        machine.write("/sys/fs/cgroup/a/cpu.max", text);
        assert_true(machine.limit() == 0 || machine.limit() >= 32768);
    }
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
