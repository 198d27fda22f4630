#include "sys/escape.hpp"

#include <algorithm>
#include <array>

#include "sys/text.hpp"

namespace thrmgr::sys {

namespace {

// The bytes of the printable UTF-8 character that starts the text, or 0 if none does. The C
// library's decoders follow the host's locale, which output must not.
std::size_t printable_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
    const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || text.size() < length) return 0;

    char32_t code = lead & (0x7fU >> length);
    for (const char byte : after(first(text, length), 1)) {
        const auto bits = static_cast<unsigned char>(byte);
        if ((bits & 0xc0U) != 0x80) return 0;
        code = code << 6U | (bits & 0x3fU);
    }
    // Below these lie overlong forms and the C1 controls.
    constexpr std::array<char32_t, 3> kLeast{0xa0, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= kLeast[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

constexpr std::size_t kEscapedLength = 4; // of \xNN

// Whether a cut before that byte splits a character, which has at most three bytes after its first.
bool splits_character(std::string_view text, std::size_t cut) {
    for (std::size_t back = 1; back <= std::min<std::size_t>(cut, 3); ++back) {
        if (printable_length(after(text, cut - back)) > back) return true;
    }
    return false;
}

} // namespace

std::string_view escape(std::string_view text, std::span<char> out) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::size_t used = 0;
    while (!text.empty()) {
        const std::size_t length = printable_length(text);
        const auto byte = static_cast<unsigned char>(text.front());
        const std::array escaped{'\\', 'x', kDigits[byte >> 4U], kDigits[byte & 0xfU]};
        const std::string_view piece =
            length != 0 ? first(text, length) : std::string_view(escaped.data(), escaped.size());
        if (piece.size() > out.size() - used) break;
        std::ranges::copy(piece, &out[used]);
        used += piece.size();
        text.remove_prefix(length != 0 ? length : 1);
    }
    return {out.data(), used};
}

std::string_view escape_end(std::string_view text, std::span<char> out) {
    // Takes one character off, and returns its width in the output.
    const auto take = [](std::string_view &from) {
        const std::size_t length = printable_length(from);
        from.remove_prefix(length != 0 ? length : 1);
        return length != 0 ? length : kEscapedLength;
    };
    std::size_t width = 0;
    for (std::string_view rest = text; !rest.empty();) width += take(rest);
    while (width > out.size()) width -= take(text);
    return escape(text, out);
}

std::string_view start_of(std::string_view text, std::size_t limit) {
    if (text.size() <= limit) return text;
    while (splits_character(text, limit)) --limit;
    return first(text, limit);
}

std::string_view end_of(std::string_view text, std::size_t limit) {
    if (text.size() <= limit) return text;
    std::size_t cut = text.size() - limit;
    while (splits_character(text, cut)) ++cut;
    return after(text, cut);
}

} // namespace thrmgr::sys
