// A kernel's statements: scopes, labels and control flow. The families decode everything else.
#include "instructions/families.hpp"
#include "instructions/lanewise.hpp"
#include "reader/module.hpp"

namespace ptx {
namespace {

constexpr int deepest_call = 16;

class BodyReader {
  public:
    BodyReader(Target target, Functions const &functions, Symbols &symbols, Kernel &kernel)
        : target_(target), functions_(functions), symbols_(symbols), kernel_(kernel) {}

    void read_kernel(Cursor cursor) {
        read_function(cursor);
        Instruction end;
        end.flow = Instruction::exit;
        end.line = last_line_;
        add(std::move(end), "}");
    }

  private:
    /// A branch whose label has not been found yet. That of `ret` is empty.
    struct Jump {
        std::size_t from;
        std::string label;
    };
    using Jumps = std::vector<Jump>;

    u32 here() const { return static_cast<u32>(kernel_.code.size()); }

    void add(Instruction instruction, std::string spelling) {
        kernel_.code.push_back(std::move(instruction));
        kernel_.spellings.push_back(std::move(spelling));
    }

    void read_function(Cursor cursor) {
        for (Jump const &jump : read_scope(cursor)) {
            if (!jump.label.empty()) throw Refusal(kernel_.code[jump.from].line, "there is no label " + jump.label);
            kernel_.code[jump.from].target = here();
        }
    }

    /// Returns the branches that leave the scope.
    Jumps read_scope(Cursor &cursor) {
        cursor.expect("{");
        symbols_.open_scope();
        std::unordered_map<std::string, u32> labels;
        Jumps jumps;
        while (last_line_ = cursor.line(), !cursor.take("}")) {
            Cursor ahead = cursor;
            std::string_view const first = ahead.next();
            if (first == "{") {
                for (Jump &jump : read_scope(cursor)) jumps.push_back(std::move(jump));
            } else if (first.starts_with('.')) {
                read_directive(cursor);
            } else if (ahead.take(":")) {
                if (!labels.emplace(first, here()).second) cursor.refuse(std::string(first) + " is defined twice");
                cursor = ahead;
                if (cursor.take(".branchtargets")) read_branch_table(cursor, std::string(first));
            } else if (!cursor.take(";")) {
                read_instruction(cursor, jumps);
            }
        }
        symbols_.close_scope();
        std::erase_if(jumps, [&](Jump const &jump) {
            auto const found = labels.find(jump.label);
            if (found != labels.end()) kernel_.code[jump.from].target = found->second;
            return found != labels.end();
        });
        return jumps;
    }

    void read_branch_table(Cursor &cursor, std::string const &name) {
        std::vector<std::string> &table = branch_tables_[name] = {};
        do table.push_back(cursor.name());
        while (cursor.take(","));
        cursor.expect(";");
    }

    /// `brx.idx` becomes a test and a branch for each label. What it returns is for lanes that none of them takes.
    Action add_indexed_branch(Decoder &d, Instruction const &instruction, Jumps &jumps) {
        d.expect("idx");
        d.take("uni");
        auto const table = branch_tables_.find(d.operand(1).text);
        if (table == branch_tables_.end() || instruction.guard) d.refuse("it needs .branchtargets above, and no guard");
        Reg const index = d.source(0, types::u32), matches = symbols_.new_row(1);
        for (u32 position = 0; std::string const &label : table->second) {
            Instruction test = instruction, branch = instruction;
            test.action = lanewise(matches, {index}, [wanted = position++](u32 a) -> u32 { return a == wanted; });
            add(std::move(test), "brx.idx");
            branch.flow = Instruction::branch;
            branch.guard = matches;
            jumps.push_back({here(), label});
            add(std::move(branch), "brx.idx");
        }
        return [](Warp &warp) -> Step { warp.fault(FaultKind::illegal, "the index is past the last label"); };
    }

    void read_directive(Cursor &cursor) {
        if (cursor.peek() == ".loc") return cursor.skip_line();
        if (cursor.take(".pragma")) {
            while (!cursor.take(";")) cursor.next();
            return;
        }
        Declaration const first = read_declaration(cursor);
        symbols_.declare(first);
        while (cursor.take(",")) symbols_.declare(read_declarator(cursor, first));
        cursor.expect(";");
    }

    void read_instruction(Cursor &cursor, Jumps &jumps) {
        Instruction instruction;
        instruction.line = cursor.line();
        if (cursor.take("@")) {
            instruction.negated = cursor.take("!");
            auto const guard = symbols_.find_register(cursor.name());
            if (!guard || guard->type != types::pred) cursor.refuse("a guard must be a predicate");
            instruction.guard = guard->reg;
        }
        Statement statement{instruction.line, cursor.name(), {}};
        if (statement.spelling == "call" || statement.spelling == "call.uni") return read_call(cursor, instruction);
        if (cursor.peek() != ";") {
            do statement.operands.push_back(cursor.operand());
            while (cursor.take(","));
        }
        cursor.expect(";");

        Decoder d(statement, target_, symbols_);
        if (d.opcode() == "bra" || d.opcode() == "ret") {
            d.take("uni");
            instruction.flow = d.opcode() == "ret" && !depth_ ? Instruction::exit : Instruction::branch;
            if (d.opcode() == "bra" && d.operand(0).text.empty()) d.refuse("it needs a label");
            jumps.push_back({here(), d.opcode() == "bra" ? d.operand(0).text : ""});
        } else if (d.opcode() == "brx") {
            instruction.action = add_indexed_branch(d, instruction, jumps);
        } else if (d.opcode() == "exit") {
            instruction.flow = Instruction::exit;
        } else {
            for (auto *family : families)
                if (!instruction.action) instruction.action = family(d);
            if (!instruction.action) d.refuse("the instruction is unknown, or not modelled");
        }
        d.check_all_is_used();
        instruction.needs = std::move(d.needs);
        add(std::move(instruction), statement.spelling);
    }

    std::vector<Variable> read_arguments(Cursor &cursor) {
        std::vector<Variable> list;
        if (!cursor.take("(")) return list;
        while (!cursor.take(")")) {
            Variable const *variable = symbols_.find_variable(cursor.name());
            if (!variable || variable->declared.space != Space::param)
                cursor.refuse("only arguments of the space .param are modelled");
            list.push_back(*variable);
            cursor.take(",");
        }
        cursor.take(",");
        return list;
    }

    void bind(Cursor const &cursor, std::vector<Declaration> const &formal, std::vector<Variable> const &actual) {
        if (formal.size() != actual.size()) cursor.refuse("the call has the wrong number of arguments");
        for (std::size_t i = 0; i < formal.size(); ++i) symbols_.alias(formal[i].name, actual[i]);
    }

    void read_call(Cursor &cursor, Instruction skip) {
        std::vector<Variable> const results = read_arguments(cursor);
        std::string const name = cursor.name();
        auto const callee = functions_.find(name);
        if (callee == functions_.end()) cursor.refuse("call: the module does not define " + name);
        if (depth_ == deepest_call) cursor.refuse("call: recursion is not modelled");
        cursor.take(",");
        std::vector<Variable> const arguments = read_arguments(cursor);

        u32 const start = here();
        bool const is_guarded = skip.guard.has_value();
        skip.flow = Instruction::branch;
        skip.negated = !skip.negated;
        if (is_guarded) add(std::move(skip), "call");
        symbols_.open_scope();
        bind(cursor, callee->second.results, results);
        bind(cursor, callee->second.parameters, arguments);
        ++depth_;
        read_function(callee->second.body);
        --depth_;
        symbols_.close_scope();
        if (is_guarded) kernel_.code[start].target = here();
        cursor.expect(";");
    }

    Target target_;
    Functions const &functions_;
    Symbols &symbols_;
    Kernel &kernel_;
    std::unordered_map<std::string, std::vector<std::string>> branch_tables_;
    int depth_ = 0, last_line_ = 0;
};

} // namespace

void read_body(Cursor cursor, Target target, Functions const &functions, Symbols &symbols, Kernel &kernel) {
    BodyReader(target, functions, symbols, kernel).read_kernel(cursor);
}

} // namespace ptx
