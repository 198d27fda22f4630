// Users' text as part of one line of output.
#pragma once

#include <span>
#include <string_view>

namespace thrmgr::sys {

// Copies as much as fits, with each control character, and each byte that is not UTF-8, as \xNN.
// Cuts only between characters. Returns the part of `out` that it wrote.
std::string_view escape(std::string_view text, std::span<char> out);

// The same, but what does not fit is left out at the start.
std::string_view escape_end(std::string_view text, std::span<char> out);

// The longest start, or end, of at most `limit` bytes that splits no UTF-8 character.
std::string_view start_of(std::string_view text, std::size_t limit);
std::string_view end_of(std::string_view text, std::size_t limit);

} // namespace thrmgr::sys
