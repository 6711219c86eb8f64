#include "reader/decoder.hpp"

#include "reader/symbols.hpp"

#include <algorithm>

namespace ptx {
namespace {

bool is_among(std::string_view word, std::string_view choices) {
    for (std::size_t from = 0; from < choices.size();) {
        std::size_t const end = std::min(choices.find(' ', from), choices.size());
        if (choices.substr(from, end - from) == word) return true;
        from = end + 1;
    }
    return false;
}

/// The manual's rules for the type of a register in an instruction.
bool suits(Type reg, Type wanted, bool may_be_wider) {
    if (reg.bits < wanted.bits || (reg.bits > wanted.bits && !may_be_wider)) return false;
    if (reg.kind == Type::predicate || wanted.kind == Type::predicate) return reg == wanted;
    if (reg.kind == Type::untyped || wanted.kind == Type::untyped) return true;
    return reg == wanted || (reg.is_integer() && wanted.is_integer());
}

} // namespace

Decoder::Decoder(Statement const &statement, Target target, Symbols &symbols)
    : statement_(statement), target_(target), symbols_(symbols) {
    std::string_view rest = statement.spelling;
    opcode_ = rest.substr(0, rest.find('.'));
    for (rest.remove_prefix(opcode_.size()); !rest.empty(); rest.remove_prefix(modifiers_.back().size())) {
        rest.remove_prefix(1);
        modifiers_.push_back(rest.substr(0, rest.find('.')));
    }
    if (count() >= 64) refuse("it has too many operands");
}

void Decoder::refuse(std::string const &why) const { throw Refusal(statement_.line, statement_.spelling + ": " + why); }

void Decoder::require(int sm, int version) const {
    if (target_.sm < sm) refuse("it needs .target sm_" + std::to_string(sm));
    if (target_.version < version)
        refuse("it needs .version " + std::to_string(version / 10) + "." + std::to_string(version % 10));
}

void Decoder::require_blackwell_features() const {
    if (target_.sm < 100 || !target_.suffix) refuse("it needs .target sm_100a or a later one with a suffix");
}

bool Decoder::is(std::string_view choices) const { return is_among(opcode_, choices); }

bool Decoder::has(std::string_view choices) const {
    for (std::string_view const modifier : modifiers_)
        if (is_among(modifier, choices)) return true;
    return false;
}

bool Decoder::take(std::string_view modifier) { return !take_any(modifier).empty(); }

std::string_view Decoder::take_any(std::string_view choices) {
    for (auto each = modifiers_.begin(); each != modifiers_.end(); ++each)
        if (std::string_view const found = *each; is_among(found, choices)) {
            modifiers_.erase(each);
            return found;
        }
    return {};
}

std::string_view Decoder::expect(std::string_view choices) {
    std::string_view const found = take_any(choices);
    if (found.empty()) refuse("it is modelled only with one of: " + std::string(choices));
    return found;
}

Space Decoder::take_space() {
    if (take("global")) return Space::global;
    if (take("local")) return Space::local;
    if (take("const")) return Space::constant;
    if (take("param param::entry param::func")) return Space::param;
    std::string_view const shared = take_any("shared shared::cta shared::cluster");
    if (shared.size() > 6) require(shared == "shared::cluster" ? 90 : 0, 78);
    return shared.empty() ? Space::generic : Space::shared;
}

Operand const &Decoder::operand(std::size_t index) {
    if (index >= count()) refuse("it has too few operands");
    used_operands_ |= u64{1} << index;
    return statement_.operands[index];
}

Reg Decoder::named_register(Operand const &name, Type type) {
    if (name.kind != Operand::name || name.value || name.negated) refuse("an operand must be a plain register");
    auto const found = symbols_.find_register(name.text);
    if (!found) refuse(name.text + " is not declared, or not modelled");
    if (!suits(found->type, type, wider_))
        refuse(name.text + " is ." + std::string(found->type.name) + ", which cannot hold ." + std::string(type.name));
    needs.named.push_back(found->reg);
    return found->reg;
}

Reg Decoder::literal(Operand const &number, Type type) {
    u64 bits = number.value;
    if (number.kind == Operand::integer) {
        if (type.kind == Type::floating) refuse("an integer stands for a floating-point operand");
        return constant(type.kind == Type::predicate ? bits != 0 : bits, type.bits);
    }
    int const written = number.kind == Operand::single ? 32 : 64;
    if (type != types::f32 && type != types::f64 && (type.kind != Type::untyped || type.bits != written))
        refuse("a floating-point literal stands for ." + std::string(type.name));
    if (written < type.bits) bits = std::bit_cast<u64>(double{std::bit_cast<float>(static_cast<u32>(bits))});
    if (written > type.bits) bits = std::bit_cast<u32>(static_cast<float>(std::bit_cast<double>(bits)));
    return constant(bits, type.bits);
}

Reg Decoder::source(Operand const &from, Type type) {
    if (from.kind == Operand::integer || from.kind == Operand::single || from.kind == Operand::real)
        return literal(from, type);
    if (from.kind == Operand::name && !symbols_.find_register(from.text)) {
        if (auto const special = symbols_.find_special(from.text)) {
            if (type.bits > 32) refuse(from.text + " has 32 bits");
            return *special;
        }
        if (Variable *variable = symbols_.find_variable(from.text)) {
            if (type.bits < (variable->declared.space == Space::global ? 64 : 32)) refuse("the address does not fit");
            return symbols_.address_of(*variable, from.value, type.bits);
        }
    }
    return named_register(from, type);
}

Reg Decoder::destination(Operand const &to, Type type) {
    if (to.kind == Operand::name && to.text == "_") return {0, static_cast<u8>(type.bits)};
    return named_register(to, type);
}

std::vector<Operand> Decoder::elements(std::size_t index, std::size_t size) {
    Operand const &whole = operand(index);
    std::vector<Operand> parts = whole.kind == Operand::vector ? whole.parts : std::vector{whole};
    if (parts.size() != size)
        refuse("operand " + std::to_string(index + 1) + " must have " + std::to_string(size) + " elements");
    return parts;
}

std::vector<Reg> Decoder::sources(std::size_t index, Type type, std::size_t size) {
    std::vector<Reg> regs;
    for (Operand const &part : elements(index, size)) regs.push_back(source(part, type));
    return regs;
}

std::vector<Reg> Decoder::destinations(std::size_t index, Type type, std::size_t size) {
    std::vector<Reg> regs;
    for (Operand const &part : elements(index, size)) regs.push_back(destination(part, type));
    return regs;
}

Address Decoder::address(std::size_t index) {
    Operand const &whole = operand(index);
    if (whole.kind != Operand::address || whole.parts.size() != 1)
        refuse("operand " + std::to_string(index + 1) + " must be a plain address");
    Operand const &base = whole.parts[0];
    auto const reg = base.kind == Operand::name ? symbols_.find_register(base.text) : std::nullopt;
    return {source(base, reg && reg->type.bits == 32 ? types::u32 : types::u64), whole.value};
}

bool Decoder::is_predicate(std::size_t index) {
    auto const found = symbols_.find_register(operand(index).text);
    return found && found->type == types::pred;
}

std::optional<Space> Decoder::space_of_variable(Operand const &name) {
    Variable const *variable = name.kind == Operand::name ? symbols_.find_variable(name.text) : nullptr;
    if (!variable || symbols_.find_register(name.text)) return {};
    return variable->declared.space;
}

s64 Decoder::integer(std::size_t index) {
    Operand const &number = operand(index);
    if (number.kind != Operand::integer) refuse("operand " + std::to_string(index + 1) + " must be an integer literal");
    return number.value;
}

Reg Decoder::constant(u64 value, int bits) { return symbols_.constant(value, bits); }

void Decoder::check_all_is_used() const {
    if (!modifiers_.empty()) refuse("." + std::string(modifiers_[0]) + " is not modelled here");
    if (used_operands_ != (u64{1} << count()) - 1) refuse("it has too many operands");
}

} // namespace ptx
