// Text files, as editors save them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nkjit::command {

/// Read one byte more than this of a file, so that plain_text() can tell that it is too long.
inline constexpr std::uint64_t most_text_bytes = std::uint64_t{16} << 20;

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// `bytes` in UTF-8 with no byte order mark, if they are text. `name` is the file's, and `kind` what it should hold.
std::string plain_text(std::string_view bytes, std::string_view name, std::string_view kind);

/// Spells out what a terminal would hide or obey, such as a no-break space or an escape.
std::string visible(std::string_view text);

inline constexpr std::size_t excerpt_bytes = 256;

/// The same for at most the first `excerpt_bytes` of it, which is how a message quotes a file.
inline std::string excerpt(std::string_view text) {
    return visible(text.substr(0, excerpt_bytes)) + (text.size() > excerpt_bytes ? "..." : "");
}

} // namespace nkjit::command
