#include "table.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "trial.h"

namespace bench {

std::string as_markdown(const Table &table) {
    std::vector<size_t> widths(table.front().size());
    for (const auto &line : table) {
        for (size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
    }
    std::string text;
    for (const auto &line : table) {
        for (size_t i = 0; i < line.size(); ++i) {
            text += "| " + line[i] + std::string(widths[i] - line[i].size() + 1, ' ');
        }
        text += "|\n";
        if (&line != &table.front()) continue;
        for (const size_t width : widths) text += "|" + std::string(width + 2, '-');
        text += "|\n";
    }
    return text;
}

std::string as_csv(const Table &table) {
    std::string text;
    for (const auto &line : table) {
        for (const std::string &cell : line) {
            require(cell.find_first_of(",\"\n") == std::string::npos, "no CSV cell needs quoting");
            text += cell + (&cell == &line.back() ? '\n' : ',');
        }
    }
    return text;
}

std::string with_decimals(double number, int decimals) {
    std::array<char, 64> text{};
    const auto written = std::to_chars(text.data(), text.data() + text.size(), number,
                                       std::chars_format::fixed, decimals);
    return {text.data(), written.ptr};
}

} // namespace bench
