// Building and cutting text, with nothing that can throw and nothing that follows the locale.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <string_view>

#include "sys/vector.hpp"

namespace thrmgr::sys {

// In place of substr, which may throw. A count past the end stands for the whole text.
inline std::string_view first(std::string_view text, std::size_t count) {
    return {text.data(), std::min(count, text.size())};
}
inline std::string_view after(std::string_view text, std::size_t count) {
    text.remove_prefix(std::min(count, text.size()));
    return text;
}

// A number with so many decimals.
struct Fixed {
    double value;
    int decimals;
};

// Once memory has run out it stays failed, so one check at the end covers every step.
class Text {
public:
    // A part is a string, a char, an integer, a Fixed or another Text.
    template <typename... Parts>
    static Text of(const Parts &...parts) {
        Text text;
        text.add(parts...);
        return text;
    }

    template <typename... Parts>
    void add(const Parts &...parts) {
        (append(parts), ...);
    }

    void fail() { failed_ = true; }
    [[nodiscard]] bool failed() const { return failed_; }

    [[nodiscard]] const char *c_str() const { return bytes_.empty() ? "" : bytes_.data(); }
    [[nodiscard]] std::string_view view() const {
        return {c_str(), bytes_.empty() ? 0 : bytes_.size() - 1};
    }

private:
    void append(std::string_view part) {
        if (failed_ || part.empty()) return;
        const std::size_t length = view().size();
        if (!bytes_.resize(length + part.size() + 1)) return fail();
        std::ranges::copy(part, &bytes_[length]);
    }

    void append(char byte) { append(std::string_view(&byte, 1)); }
    void append(std::integral auto number) { append_number(number); }
    void append(Fixed number) {
        append_number(number.value, std::chars_format::fixed, number.decimals);
    }

    void append(const Text &other) {
        if (other.failed_) fail();
        append(other.view());
    }

    void append_number(auto... number_and_format) {
        std::array<char, 32> digits{};
        const auto end = std::to_chars(digits.begin(), digits.end(), number_and_format...);
        append(std::string_view(digits.begin(), end.ptr));
    }

    Vector<char> bytes_; // empty, or with a NUL at the end
    bool failed_ = false;
};

} // namespace thrmgr::sys
