// Numbers for the text formats.
#pragma once

#include <array>
#include <charconv>
#include <string>

namespace thrmgr {

// Unlike printf, to_chars ignores the locale.
inline std::string fixed(double value, int decimals) {
    std::array<char, 32> digits{};
    const auto end =
        std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals);
    return {digits.begin(), end.ptr};
}

} // namespace thrmgr
