#include "runtime/tensor/parser.hpp"

#include "runtime/tensor/functions.hpp"

#include <cmath>
#include <locale>
#include <map>
#include <numbers>
#include <sstream>
#include <utility>

namespace nkjit::tensor {
namespace {

struct Infix {
    std::string_view symbol, function;
    unsigned precedence;
};

/// Longer symbols come before those that they start with. Python's precedences.
constexpr unsigned comparison = 1, signs = 4;
constexpr std::array infixes{
    Infix{"**", "pow", 5},        Infix{"*", "multiply", 3},       Infix{"/", "divide", 3}, Infix{"@", "matmul", 3},
    Infix{"+", "add", 2},         Infix{"-", "subtract", 2},       Infix{"==", "equal", 1}, Infix{"!=", "not_equal", 1},
    Infix{"<=", "less_equal", 1}, Infix{">=", "greater_equal", 1}, Infix{"<", "less", 1},   Infix{">", "greater", 1},
};

constexpr std::array<std::pair<std::string_view, double>, 3> constants{
    {{"pi", std::numbers::pi}, {"inf", HUGE_VAL}, {"nan", std::numeric_limits<double>::quiet_NaN()}}};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool starts_name(char letter) { return letter == '_' || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'); }

std::string in_quotes(std::string_view word) { return "'" + std::string(word.substr(0, 40)) + "'"; }

class Parser {
  public:
    Parser(Work &work, std::string_view text, Lookup const *lookup) : work_(work), text_(text), lookup_(lookup) {}

    /// Any `name = expression;` and then an expression.
    Id whole() {
        for (;;) {
            std::size_t const start = at_;
            std::string_view const name = word();
            if (name.empty() || follows("==") || !accept("=")) {
                at_ = start;
                break;
            }
            Id const value = expression(comparison);
            expect(";", "';' and then the result");
            names_[name] = value;
        }
        Id const result = expression(comparison);
        if (skip_blanks() != text_.size()) reject("an operator or the end");
        return result;
    }

    /// Of the token that is being read, or of the function or operator that is being applied.
    std::size_t column() const { return blamed_ + 1; }

  private:
    char next() const { return at_ < text_.size() ? text_[at_] : '\0'; }

    std::size_t skip_blanks() {
        at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
        return blamed_ = at_;
    }

    bool follows(std::string_view symbol) { return text_.substr(skip_blanks()).starts_with(symbol); }

    bool accept(std::string_view symbol) {
        bool const found = follows(symbol);
        if (found) at_ += symbol.size();
        return found;
    }

    void expect(std::string_view symbol, char const *wanted) {
        if (!accept(symbol)) reject(wanted);
    }

    [[noreturn]] void reject(std::string const &wanted) const {
        bool const is_plain = next() > ' ' && next() <= '~';
        std::string const found =
            is_plain ? in_quotes(text_.substr(at_, 1)) : "a character that is not printable ASCII";
        throw Mistake("expected " + wanted + ", but found " + (at_ == text_.size() ? "the end" : found) +
                      (next() == '^' ? "; a power is written **" : ""));
    }

    /// Empty if no name follows.
    std::string_view word() {
        std::size_t const start = skip_blanks();
        while (starts_name(next()) || (at_ != start && is_digit(next()))) ++at_;
        return text_.substr(start, at_ - start);
    }

    /// With the operators of at least that precedence.
    Id expression(unsigned least) {
        skip_blanks();
        if (++nesting_ > most_nesting)
            throw Mistake("the expression is nested more than " + std::to_string(most_nesting) + " deep");
        Id left = operand();
        for (bool has_compared = false;;) {
            auto const *const infix = std::ranges::find_if(infixes, [&](Infix each) { return follows(each.symbol); });
            if (infix == infixes.end() || infix->precedence < least) break;
            if (infix->precedence == comparison && std::exchange(has_compared, true))
                throw Mistake("comparisons do not chain; multiply them, as in (a < b) * (b < c)");
            std::size_t const start = at_;
            at_ += infix->symbol.size();
            left = call({infix->function, {left, expression(std::min(infix->precedence + 1, signs))}}, start);
        }
        --nesting_;
        return left;
    }

    Id operand() {
        std::size_t const start = at_;
        if (accept("+")) return expression(signs);
        if (accept("-")) return call({"negate", {expression(signs)}}, start);
        if (accept("(")) {
            Id const inside = expression(comparison);
            expect(")", "an operator or ')'");
            return inside;
        }
        if (is_digit(next()) || next() == '.') return number();
        std::string_view const name = word();
        if (name.empty()) reject("a name, a number or '('");
        bool const is_called = accept("(");
        blamed_ = start;
        if (!is_called) return value_of(name);
        if (!is_function(name)) throw Mistake("there is no function " + in_quotes(name));
        return call(arguments_of(name), start);
    }

    Id number() {
        std::size_t const start = at_;
        auto const is_exponent = [&](std::size_t place) { return (text_[place] | 0x20) == 'e'; };
        while (is_digit(next()) || starts_name(next()) || next() == '.' ||
               ((next() == '-' || next() == '+') && is_exponent(at_ - 1)))
            ++at_;
        std::string_view const digits = text_.substr(start, at_ - start);
        // Not every standard library has std::from_chars for floats, and strtod would follow the program's locale.
        std::istringstream stream{std::string(digits)};
        stream.imbue(std::locale::classic());
        double value = 0;
        if (!(stream >> value) || !stream.eof())
            throw Mistake(in_quotes(digits) + " is no decimal number that f64 holds");
        return work_.graph.number(value);
    }

    Id value_of(std::string_view name) {
        if (auto const known = names_.find(name); known != names_.end()) return known->second;
        for (auto const &[constant, value] : constants)
            if (constant == name) return work_.graph.number(value);
        return names_[name] = (*lookup_)(name);
    }

    Call arguments_of(std::string_view function) {
        Call made{function};
        if (accept(")")) return made;
        do {
            std::size_t const start = at_;
            if (std::string_view const option = word();
                is_option(function, option) && follows(")") && !made.operands.empty()) {
                made.option = option;
                break;
            }
            at_ = start;
            made.operands.push_back(expression(comparison));
        } while (accept(","));
        expect(")", "an operator, ',' or ')'");
        return made;
    }

    Id call(Call const &made, std::size_t start) {
        blamed_ = start;
        Definition const *const definition = definition_of(made.name);
        if (!definition) return apply(work_, made);
        std::size_t const count = std::ranges::count(definition->parameters, ',') + 1;
        made.require(count, count);
        Parser parameters(work_, definition->parameters, lookup_), body(work_, definition->body, lookup_);
        // Or a part of the body could be worked out in f32 for a result in f64.
        bool const is_wide =
            std::ranges::any_of(made.operands, [&](Id id) { return work_.graph[id].dtype == &spec::f64; });
        for (Id const given : made.operands) {
            body.names_[parameters.word()] =
                is_wide && work_.graph[given].dtype ? work_.graph.as(given, spec::f64) : given;
            parameters.accept(",");
        }
        return body.whole();
    }

    Work &work_;
    std::string_view text_;
    Lookup const *lookup_;
    std::map<std::string_view, Id> names_;
    std::size_t at_ = 0, blamed_ = 0;
    unsigned nesting_ = 0;
};

} // namespace

bool is_name(std::string_view text) {
    auto const fits = [](char letter) { return starts_name(letter) || is_digit(letter); };
    return !text.empty() && starts_name(text.front()) && std::ranges::all_of(text, fits);
}

bool is_constant(std::string_view name) {
    return std::ranges::any_of(constants, [&](auto const &constant) { return constant.first == name; });
}

Id parse(Work &work, std::string_view text, Lookup const &lookup) {
    Parser parser(work, text, &lookup);
    try {
        if (text.size() > most_expression_bytes)
            throw Mistake("the expression is longer than " + std::to_string(most_expression_bytes) + " bytes");
        return parser.whole();
    } catch (Mistake &mistake) {
        mistake.column = parser.column();
        throw;
    }
}

} // namespace nkjit::tensor
