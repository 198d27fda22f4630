#include "row.h"

#include <utility>

namespace bench {
namespace {

auto &makers() {
    static std::vector<std::pair<Suite, std::vector<Row> (*)()>> list;
    return list;
}

} // namespace

bool add_rows(Suite suite, std::vector<Row> (*make)()) noexcept {
    makers().emplace_back(suite, make);
    return true;
}

std::vector<Row> rows_of(Suite suite) {
    std::vector<Row> rows;
    for (const auto &[owner, make] : makers()) {
        if (owner != suite) continue;
        for (Row &row : make()) rows.push_back(std::move(row));
    }
    return rows;
}

} // namespace bench
