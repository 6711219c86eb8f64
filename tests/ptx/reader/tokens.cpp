#include "reader/tokens.hpp"

#include "machine/fault.hpp"

#include <algorithm>
#include <charconv>

namespace ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%';
}
bool is_in_word(char c) { return starts_name(c) || is_digit(c) || c == '.'; }

std::size_t word_length(std::string_view text) {
    for (std::size_t n = 1; n < text.size(); ++n) {
        bool const is_exponents_sign = (text[n] == '-' || text[n] == '+') && is_digit(text[0]) &&
                                       (text[n - 1] | 32) == 'e' && (is_digit(text[1]) || text[1] == '.' || n == 2);
        bool const starts_directive = text[0] == '.' && text[n] == '.'; // They need no spaces between them.
        if (text.substr(n, 2) == "::")
            ++n;
        else if (starts_directive || (!is_in_word(text[n]) && !is_exponents_sign))
            return n;
    }
    return text.size();
}

std::size_t length_up_to(std::string_view text, std::size_t from, std::string_view end, int line) {
    std::size_t const found = text.find(end, from);
    if (found == std::string_view::npos) throw Refusal(line, "no closing " + std::string(end));
    return found + end.size();
}

template <class T, class... Base>
bool parse_whole(std::string_view text, T &value, Base... base) {
    auto const [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
    return error == std::errc{} && end == text.end();
}

} // namespace

std::vector<Token> tokenize(std::string_view text) {
    std::vector<Token> tokens;
    int line = 1;
    while (!text.empty()) {
        std::size_t length = 1;
        if (text.starts_with("//"))
            length = std::min(text.find('\n'), text.size());
        else if (text.starts_with("/*"))
            length = length_up_to(text, 2, "*/", line);
        else if (std::string_view(" \t\r\n").find(text[0]) == std::string_view::npos) {
            if (text[0] == '"') length = length_up_to(text, 1, "\"", line);
            if (is_in_word(text[0])) length = word_length(text);
            tokens.push_back({text.substr(0, length), line});
        }
        line += static_cast<int>(std::ranges::count(text.substr(0, length), '\n'));
        text.remove_prefix(length);
    }
    tokens.push_back({{}, line});
    return tokens;
}

void Cursor::refuse(std::string const &why) const { throw Refusal(line(), why); }

std::string_view Cursor::next() {
    if (peek().empty()) refuse("the text ends too soon");
    return next_++->text;
}

bool Cursor::take(std::string_view text) {
    if (peek() != text) return false;
    ++next_;
    return true;
}

void Cursor::expect(std::string_view text) {
    if (!take(text)) refuse("expected " + std::string(text) + ", not '" + std::string(peek()) + "'");
}

void Cursor::skip_line() {
    for (int const here = line(); line() == here && !peek().empty();) ++next_;
}

void Cursor::skip_braces() {
    expect("{");
    for (int depth = 1; depth;) {
        std::string_view const text = next();
        depth += (text == "{") - (text == "}");
    }
}

std::string Cursor::name() {
    if (peek().empty() || !starts_name(peek()[0])) refuse("expected a name, not '" + std::string(peek()) + "'");
    return std::string(next());
}

s64 Cursor::integer() {
    Operand const read = number();
    if (read.kind != Operand::integer) refuse("expected an integer");
    return read.value;
}

Operand Cursor::number() {
    bool const negative = take("-");
    std::string_view text = peek();
    char const mark = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 32) : '0';
    Operand made;
    u64 bits = 0;
    bool parsed = false;
    if (mark == 'f' || mark == 'd') {
        made.kind = mark == 'f' ? Operand::single : Operand::real;
        parsed = text.size() == (mark == 'f' ? 10 : 18) && parse_whole(text.substr(2), bits, 16);
    } else if (mark != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
        double value = 0;
        made.kind = Operand::real;
        parsed = parse_whole(text, value);
        bits = std::bit_cast<u64>(value);
    } else {
        made.kind = Operand::integer;
        if (text.ends_with('U')) text.remove_suffix(1);
        parsed = mark == 'x' || mark == 'b' ? parse_whole(text.substr(2), bits, mark == 'x' ? 16 : 2)
                                            : parse_whole(text, bits, text.starts_with('0') ? 8 : 10);
    }
    if (!parsed) refuse("expected a number, not '" + std::string(peek()) + "'");
    next();
    if (negative) bits = made.kind == Operand::integer ? -bits : bits ^ u64{1} << (mark == 'f' ? 31 : 63);
    made.value = static_cast<s64>(bits);
    return made;
}

Operand Cursor::operand() {
    Operand made;
    if (peek() == "{" || peek() == "[") {
        made.kind = next() == "{" ? Operand::vector : Operand::address;
        do made.parts.push_back(operand());
        while (take(","));
        expect(made.kind == Operand::vector ? "}" : "]");
        if (made.kind == Operand::address && made.parts[0].kind == Operand::name)
            std::swap(made.value, made.parts[0].value);
        return made;
    }
    made.negated = take("!");
    if (!made.negated && (peek().empty() || !starts_name(peek()[0]))) return number();
    made.text = name();
    while (take("+") || peek() == "-") made.value += integer();
    if (!take("|")) return made;
    Operand both;
    both.kind = Operand::pair;
    both.parts = {made, operand()};
    return both;
}

} // namespace ptx
