// PTX text as words, numbers and marks.
#pragma once

#include "reader/statement.hpp"

namespace ptx {

struct Token {
    std::string_view text; ///< Empty at the end. A word keeps its dots and double colons.
    int line = 0;
};

std::vector<Token> tokenize(std::string_view text);

/// A place among the tokens, which a copy remembers.
class Cursor {
  public:
    explicit Cursor(Token const *first) : next_(first) {}

    std::string_view peek() const { return next_->text; }
    int line() const { return next_->line; }
    std::string_view next();
    bool take(std::string_view text);
    void expect(std::string_view text);
    void skip_line();
    /// Skips from an opening brace to just after the one that closes it.
    void skip_braces();
    [[noreturn]] void refuse(std::string const &why) const;

    std::string name();
    s64 integer();
    Operand operand();

  private:
    Operand number();

    Token const *next_;
};

} // namespace ptx
