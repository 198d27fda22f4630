// Users' text as part of one line of output.
#pragma once

#include <span>
#include <string_view>

namespace thrmgr::sys {

// Copies as much as fits, with each control character, and each byte that is not UTF-8, as \xNN.
// Cuts only between characters. Returns the part of `out` that it wrote.
std::string_view escape(std::string_view text, std::span<char> out);

} // namespace thrmgr::sys
