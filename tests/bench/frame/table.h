// Rows of text, written as aligned Markdown or as CSV. The first row is the heading.
#pragma once

#include <string>
#include <vector>

namespace bench {

using Table = std::vector<std::vector<std::string>>;

std::string as_markdown(const Table &table);
std::string as_csv(const Table &table);
std::string with_decimals(double number, int decimals);

} // namespace bench
