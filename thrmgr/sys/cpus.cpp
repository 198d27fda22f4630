#include "sys/cpus.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <string_view>
#include <vector>

#include "sys/descriptor.hpp"
#include "sys/primitives.hpp"

namespace thrmgr::sys {

namespace {

// Empty if the file cannot be read. Streams cannot open close-on-exec, and the host may fork.
std::string read_file(const std::string &path) {
    Descriptor file;
    if (file.adopt(open(path.c_str(), O_RDONLY | O_CLOEXEC)) != 0) return {};
    std::string text;
    std::array<char, 4096> block{};
    for (ssize_t got = 0; (got = read(file.get(), block.data(), block.size())) > 0;) {
        text.append(block.data(), static_cast<std::size_t>(got));
    }
    return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

bool lists_cpu(std::string_view comma_separated) {
    return std::ranges::count(split(comma_separated, ','), "cpu") != 0;
}

// 0 if the text does not start with a number, as "max" does not.
long long number(std::string_view text, int base = 10) {
    long long value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value, base);
    return value;
}

// mountinfo writes spaces and the like as a backslash and three octal digits.
std::string unescape(std::string_view field) {
    std::string path;
    while (!field.empty()) {
        const bool escaped = field.front() == '\\' && field.size() >= 4;
        path += escaped ? static_cast<char>(number(field.substr(1, 3), 8)) : field.front();
        field.remove_prefix(escaped ? 4 : 1);
    }
    return path;
}

int tighter(int limit, int other) {
    return limit == 0 || other == 0 ? limit + other : std::min(limit, other);
}

int limit_of(const std::string &directory, bool unified) {
    const std::string text = unified ? read_file(directory + "/cpu.max")
                                     : read_file(directory + "/cpu.cfs_quota_us") + ' ' +
                                           read_file(directory + "/cpu.cfs_period_us");
    const auto fields = split(text, ' ');
    const long long quota = number(fields.front());
    const long long period = number(fields.back());
    if (fields.size() != 2 || quota <= 0 || period <= 0) return 0;
    return static_cast<int>(std::min<long long>((quota - 1) / period + 1, INT_MAX));
}

// The path on the "id:controllers:path" line of the hierarchy that controls the CPU.
std::string_view own_cgroup(std::string_view memberships, bool unified) {
    for (const std::string_view line : split(memberships, '\n')) {
        const auto fields = split(line, ':');
        if (fields.size() >= 3 && (unified ? fields[1].empty() : lists_cpu(fields[1]))) {
            return line.substr(fields[0].size() + fields[1].size() + 2);
        }
    }
    return {};
}

// A mount may show only a subtree of its hierarchy, as in a container.
int limit_under(const std::string &mount_point, std::string_view subtree, std::string_view cgroup,
                bool unified) {
    if (subtree == "/") subtree = {};
    if (cgroup.empty() || !cgroup.starts_with(subtree)) return 0;
    cgroup.remove_prefix(subtree.size());
    if (!cgroup.empty() && cgroup.front() != '/') return 0;
    if (cgroup == "/") cgroup = {};
    int limit = 0;
    for (;; cgroup = cgroup.substr(0, cgroup.rfind('/'))) {
        limit = tighter(limit, limit_of(mount_point + std::string(cgroup), unified));
        if (cgroup.empty()) return limit;
    }
}

} // namespace

int cgroup_cpu_limit(const std::string &root) {
    const NoCancel no_cancel;
    const std::string memberships = read_file(root + "/proc/self/cgroup");
    const std::string mounts = read_file(root + "/proc/self/mountinfo");
    int limit = 0;
    for (const std::string_view line : split(mounts, '\n')) {
        // "id parent device subtree mount-point options... - type source options"
        const std::size_t dash = line.find(" - cgroup");
        if (dash == std::string_view::npos) continue;
        const auto where = split(line.substr(0, dash), ' ');
        const auto what = split(line.substr(dash + 3), ' ');
        const bool unified = what.front() == "cgroup2";
        if (where.size() < 5 || !(unified || lists_cpu(what.back()))) continue;
        limit = tighter(limit, limit_under(root + unescape(where[4]), unescape(where[3]),
                                           own_cgroup(memberships, unified), unified));
    }
    return limit;
}

} // namespace thrmgr::sys
