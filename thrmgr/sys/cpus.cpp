#include "sys/cpus.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <string_view>

#include "sys/descriptor.hpp"
#include "sys/primitives.hpp"
#include "sys/text.hpp"

namespace thrmgr::sys {

namespace {

// Empty if the file cannot be read. Streams cannot open close-on-exec, and the host may fork.
Text read_file(const Text &path) {
    Text text;
    Descriptor file;
    const int error = path.failed() ? ENOMEM : file.adopt(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (error == ENOMEM) text.fail();
    if (error != 0) return text;
    std::array<char, 4096> block{};
    for (ssize_t got = 0; (got = read(file.get(), block.data(), block.size())) > 0;) {
        text.add(std::string_view(block.data(), static_cast<std::size_t>(got)));
    }
    return text;
}

// Takes a field and its separator off the text.
std::string_view take(std::string_view &text, char separator) {
    const std::string_view field = first(text, text.find(separator));
    text = after(text, field.size() + 1);
    return field;
}

bool lists_cpu(std::string_view comma_separated) {
    while (!comma_separated.empty()) {
        if (take(comma_separated, ',') == "cpu") return true;
    }
    return false;
}

// 0 if the text does not start with a number, as "max" does not.
long long number(std::string_view text, int base = 10) {
    long long value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value, base);
    return value;
}

// mountinfo writes spaces and the like as a backslash and three octal digits.
Text unescape(std::string_view field) {
    Text path;
    while (!field.empty()) {
        const bool escaped = field.front() == '\\' && field.size() >= 4;
        path.add(escaped ? static_cast<char>(number(first(after(field, 1), 3), 8)) : field.front());
        field.remove_prefix(escaped ? 4 : 1);
    }
    return path;
}

// In CPUs: 0 for none, and nothing if there was no memory to find out.
using Limit = std::optional<int>;

Limit tighter(Limit limit, Limit other) {
    if (!limit || !other) return std::nullopt;
    return *limit == 0 || *other == 0 ? *limit + *other : std::min(*limit, *other);
}

Limit limit_of(const Text &directory, bool unified) {
    const auto file = [&](const char *name) { return read_file(Text::of(directory, '/', name)); };
    const Text text = unified ? file("cpu.max")
                              : Text::of(file("cpu.cfs_quota_us"), ' ', file("cpu.cfs_period_us"));
    if (text.failed()) return std::nullopt;
    std::string_view fields = text.view();
    const long long quota = number(take(fields, ' '));
    const long long period = number(take(fields, ' '));
    if (!fields.empty() || quota <= 0 || period <= 0) return 0;
    return static_cast<int>(std::min<long long>((quota - 1) / period + 1, INT_MAX));
}

// The path on the "id:controllers:path" line of the hierarchy that controls the CPU.
std::string_view own_cgroup(std::string_view memberships, bool unified) {
    while (!memberships.empty()) {
        std::string_view line = take(memberships, '\n');
        take(line, ':');
        const std::string_view controllers = take(line, ':');
        if (!line.empty() && (unified ? controllers.empty() : lists_cpu(controllers))) return line;
    }
    return {};
}

// A mount may show only a subtree of its hierarchy, as in a container.
Limit limit_under(const Text &mount_point, std::string_view subtree, std::string_view cgroup,
                  bool unified) {
    if (subtree == "/") subtree = {};
    if (cgroup.empty() || !cgroup.starts_with(subtree)) return 0;
    cgroup.remove_prefix(subtree.size());
    if (!cgroup.empty() && cgroup.front() != '/') return 0;
    if (cgroup == "/") cgroup = {};
    Limit limit = 0;
    for (;; cgroup = first(cgroup, cgroup.rfind('/'))) {
        limit = tighter(limit, limit_of(Text::of(mount_point, cgroup), unified));
        if (cgroup.empty()) return limit;
    }
}

} // namespace

std::optional<int> cgroup_cpu_limit(std::string_view root) {
    const NoCancel no_cancel;
    const Text memberships = read_file(Text::of(root, "/proc/self/cgroup"));
    const Text mounts = read_file(Text::of(root, "/proc/self/mountinfo"));
    if (memberships.failed() || mounts.failed()) return std::nullopt;
    Limit limit = 0;
    for (std::string_view lines = mounts.view(); !lines.empty();) {
        // "id parent device subtree mount-point options... - type source options"
        const std::string_view line = take(lines, '\n');
        const std::size_t dash = line.find(" - cgroup");
        if (dash == std::string_view::npos) continue;
        const bool unified = after(line, dash).starts_with(" - cgroup2 ");
        if (!unified && !lists_cpu(after(line, line.rfind(' ') + 1))) continue;
        std::string_view where = first(line, dash);
        for (int skipped = 0; skipped < 3; ++skipped) take(where, ' ');
        const Text subtree = unescape(take(where, ' '));
        if (subtree.failed()) return std::nullopt;
        if (where.empty()) continue;
        limit =
            tighter(limit, limit_under(Text::of(root, unescape(take(where, ' '))), subtree.view(),
                                       own_cgroup(memberships.view(), unified), unified));
    }
    return limit;
}

} // namespace thrmgr::sys
