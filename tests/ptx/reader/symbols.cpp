#include "reader/symbols.hpp"

#include <algorithm>
#include <cstdlib>

namespace ptx {
namespace {

u32 thread_index(Block const &block, int thread, int axis) {
    Extent const &size = block.launch->block;
    for (int lower = 0; lower < axis; ++lower) thread /= static_cast<int>(size[lower]);
    return thread % size[axis];
}

u32 own_bit(int thread) { return u32{1} << thread % warp_size; }

struct SpecialRegister {
    std::string_view name; ///< It ends in a dot if an axis follows.
    Special value;
};

constexpr SpecialRegister special_registers[] = {
    {"%tid.", thread_index},
    {"%ntid.", [](Block const &block, int, int axis) { return block.launch->block[axis]; }},
    {"%ctaid.", [](Block const &block, int, int axis) { return block.index[axis]; }},
    {"%nctaid.", [](Block const &block, int, int axis) { return block.launch->grid[axis]; }},
    {"%laneid", [](Block const &, int thread, int) -> u32 { return thread % warp_size; }},
    {"%lanemask_eq", [](Block const &, int thread, int) { return own_bit(thread); }},
    {"%lanemask_lt", [](Block const &, int thread, int) { return own_bit(thread) - 1; }},
    {"%lanemask_le", [](Block const &, int thread, int) { return own_bit(thread) * 2 - 1; }},
    {"%lanemask_ge", [](Block const &, int thread, int) { return ~(own_bit(thread) - 1); }},
    {"%lanemask_gt", [](Block const &, int thread, int) { return ~(own_bit(thread) * 2 - 1); }},
    {"%dynamic_smem_size", [](Block const &block, int, int) { return block.launch->dynamic_shared_bytes; }},
    {"WARP_SZ", [](Block const &, int, int) -> u32 { return warp_size; }},
};

u32 place(u32 &end, Declaration const &declared) {
    u32 const offset = align_up(end, declared.alignment);
    if (u64{offset} + declared.size >= call_parameters) throw Refusal(declared.line, declared.name + " is too large");
    end = offset + declared.size;
    return offset;
}

} // namespace

Symbols::Symbols(Kernel &kernel, Variables of_module) : kernel_(kernel), scopes_(2) {
    scopes_[0].variables = std::move(of_module);
}

void Symbols::declare(Declaration const &declared) {
    Scope &scope = scopes_.back();
    bool is_new = false;
    if (declared.is_register) {
        is_new = scope.declared_registers.emplace(declared.name + (declared.numbered ? "<" : ""), declared).second;
    } else {
        Variable variable{declared, {}};
        if (declared.space == Space::local)
            variable.address = place(kernel_.local_bytes, declared);
        else if (declared.space == Space::param)
            variable.address = call_parameters + place(kernel_.local_bytes, declared);
        else if (declared.space != Space::shared)
            throw Refusal(declared.line, "only modules may declare that space");
        is_new = scope.variables.emplace(declared.name, variable).second;
    }
    if (!is_new) throw Refusal(declared.line, declared.name + " is declared twice");
}

void Symbols::declare_kernel_parameter(Declaration const &declared) {
    u32 const offset = place(kernel_.parameter_bytes, declared);
    kernel_.parameters.push_back({offset, declared.size});
    alias(declared.name, {declared, offset});
}

Reg Symbols::new_row(int bits) {
    Reg const reg{kernel_.rows, static_cast<u8>(bits)};
    kernel_.rows += bits == 64 ? 2 : 1;
    return reg;
}

std::optional<Symbols::Register> Symbols::find_register(std::string const &name) {
    std::size_t const digits = name.find_last_not_of("0123456789") + 1;
    for (std::size_t depth = scopes_.size(); depth-- > 0;) {
        Scope &scope = scopes_[depth];
        if (auto used = scope.used_registers.find(name); used != scope.used_registers.end()) return used->second;
        auto found = scope.declared_registers.find(name);
        if (found == scope.declared_registers.end()) {
            found = scope.declared_registers.find(name.substr(0, digits) + "<");
            if (found == scope.declared_registers.end() || digits == name.size() ||
                std::strtoull(name.c_str() + digits, nullptr, 10) >= found->second.numbered)
                continue;
        }
        Type const type = found->second.type;
        return scope.used_registers[name] = {new_row(type.bits), type};
    }
    return {};
}

Variable *Symbols::find_variable(std::string const &name) {
    for (std::size_t depth = scopes_.size(); depth-- > 0;)
        if (auto found = scopes_[depth].variables.find(name); found != scopes_[depth].variables.end())
            return &found->second;
    return nullptr;
}

std::optional<Reg> Symbols::find_special(std::string const &name) {
    if (auto used = specials_.find(name); used != specials_.end()) return used->second;
    int const axis = name.back() - 'x';
    bool const has_axis = name.size() > 2 && name[name.size() - 2] == '.' && axis >= 0 && axis < 3;
    for (auto [known, value] : special_registers) {
        if (known != std::string_view(name).substr(0, name.size() - has_axis) || known.ends_with('.') != has_axis)
            continue;
        kernel_.specials.push_back({new_row(32), value, has_axis ? axis : 0});
        return specials_[name] = kernel_.specials.back().reg;
    }
    return {};
}

Reg Symbols::address_of(Variable &variable, s64 offset, int bits) {
    Declaration const &declared = variable.declared;
    if (declared.space == Space::shared && !declared.size) {
        kernel_.dynamic_shared_alignment = std::max(kernel_.dynamic_shared_alignment, declared.alignment);
        dynamic_addresses_.push_back(kernel_.constants.size());
        kernel_.constants.push_back({new_row(bits), u64{SharedMemory::origin} + offset});
        return kernel_.constants.back().reg;
    }
    if (!variable.address) variable.address = SharedMemory::origin + place(kernel_.shared_bytes, declared);
    return constant(*variable.address + offset, bits);
}

Reg Symbols::constant(u64 value, int bits) {
    auto const [found, is_new] = constants_.try_emplace({value, bits});
    if (is_new) kernel_.constants.push_back({found->second = new_row(bits), value});
    return found->second;
}

void Symbols::finish() {
    for (std::size_t index : dynamic_addresses_) kernel_.constants[index].value += kernel_.dynamic_shared_offset();
}

} // namespace ptx
