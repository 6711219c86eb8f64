#include "tools/command/plain_text.hpp"

#include "tools/command/error.hpp"

#include <iconv.h>

#include <iomanip>

namespace nkjit::command {
namespace {

/// What Notepad calls Unicode, and what `>` writes in Windows PowerShell.
std::string from_utf16(std::string bytes, std::string_view name) {
    auto *const converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) == -1) fail(name, " is UTF-16 text; save it as UTF-8");
    std::string text(2 * bytes.size(), '\0');
    char *from = bytes.data(), *to = text.data();
    std::size_t unread = bytes.size(), room = text.size();
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    if (unread != 0) fail(name, " starts as UTF-16 text, but is damaged at byte ", bytes.size() - unread);
    text.resize(text.size() - room);
    return text;
}

} // namespace

std::string plain_text(std::string_view bytes, std::string_view name, std::string_view kind) {
    bool const is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
    auto const refuse_binary = [&](std::string_view text) {
        if (text.find('\0') != std::string_view::npos) fail(name, " is a binary file, not ", kind);
    };
    if (!is_utf16) refuse_binary(bytes);
    if (bytes.size() > most_text_bytes) fail(name, " is over the limit of ", most_text_bytes, " bytes for ", kind);
    if (!is_utf16) return std::string(bytes.substr(bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
    std::string text = from_utf16(std::string(bytes), name);
    refuse_binary(text);
    return text;
}

std::string visible(std::string_view text) {
    std::string shown;
    for (char const letter : text)
        shown += ' ' <= letter && letter <= '~' ? std::string(1, letter)
                                                : concatenate("\\x", std::hex, std::setw(2), std::setfill('0'),
                                                              unsigned{static_cast<unsigned char>(letter)});
    return shown;
}

} // namespace nkjit::command
