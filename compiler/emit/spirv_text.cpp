#include "compiler/emit/spirv_text.hpp"

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/FormatVariadic.h>
#include <mlir/Dialect/SPIRV/IR/SPIRVEnums.h>
#include <mlir/Target/SPIRV/SPIRVBinaryUtils.h>

#include <map>

namespace nkjit {
namespace {

namespace spv = mlir::spirv;
using Opcode = spv::Opcode;

/// An instruction's operands, a letter each; the last letter repeats.
///
///     t  the result's type     r  the result     i  an id     n  a number     s  a string     k  a constant
///     e  an instruction of GLSL.std.450          d  a decoration's operand    capitals: enumerants, as below
struct Form {
    Opcode opcode;
    std::string_view operands;
};

/// Every other instruction is "tri".
constexpr Form forms[] = {
    {Opcode::OpCapability, "C"},
    {Opcode::OpExtension, "s"},
    {Opcode::OpExtInstImport, "rs"},
    {Opcode::OpMemoryModel, "AM"},
    {Opcode::OpEntryPoint, "Xisi"},
    {Opcode::OpExecutionMode, "iEn"},
    {Opcode::OpName, "is"},
    {Opcode::OpDecorate, "iDd"},
    {Opcode::OpMemberDecorate, "inDd"},
    {Opcode::OpTypeVoid, "r"},
    {Opcode::OpTypeBool, "r"},
    {Opcode::OpTypeInt, "rn"},
    {Opcode::OpTypeFloat, "rnB"},
    {Opcode::OpTypeVector, "rin"},
    {Opcode::OpTypeArray, "ri"},
    {Opcode::OpTypeStruct, "ri"},
    {Opcode::OpTypePointer, "rSi"},
    {Opcode::OpTypeFunction, "ri"},
    {Opcode::OpTypeCooperativeMatrixKHR, "ri"},
    {Opcode::OpConstant, "trk"},
    {Opcode::OpVariable, "trSi"},
    {Opcode::OpFunction, "trZi"},
    {Opcode::OpFunctionEnd, ""},
    {Opcode::OpLabel, "r"},
    {Opcode::OpBranch, "i"},
    {Opcode::OpBranchConditional, "i"},
    {Opcode::OpLoopMerge, "iiZ"},
    {Opcode::OpSelectionMerge, "iZ"},
    {Opcode::OpReturn, ""},
    {Opcode::OpLoad, "triOn"},
    {Opcode::OpStore, "iiOn"},
    {Opcode::OpControlBarrier, "i"},
    {Opcode::OpCompositeExtract, "trin"},
    {Opcode::OpCompositeInsert, "triin"},
    {Opcode::OpExtInst, "triei"},
    {Opcode::OpSDot, "triiP"},
    {Opcode::OpUDot, "triiP"},
    {Opcode::OpCooperativeMatrixLoadKHR, "triiiO"},
    {Opcode::OpCooperativeMatrixStoreKHR, "iiiiO"},
    {Opcode::OpCooperativeMatrixMulAddKHR, "triiiG"},
};

/// The instructions of GLSL.std.450 from 1 on, as far as arithmetic on numbers can reach.
constexpr std::string_view glsl_names[] = {
    "Round",       "RoundEven",     "Trunc",   "FAbs",       "SAbs",   "FSign", "SSign", "Floor",
    "Ceil",        "Fract",         "Radians", "Degrees",    "Sin",    "Cos",   "Tan",   "Asin",
    "Acos",        "Atan",          "Sinh",    "Cosh",       "Tanh",   "Asinh", "Acosh", "Atanh",
    "Atan2",       "Pow",           "Exp",     "Log",        "Exp2",   "Log2",  "Sqrt",  "InverseSqrt",
    "Determinant", "MatrixInverse", "Modf",    "ModfStruct", "FMin",   "UMin",  "SMin",  "FMax",
    "UMax",        "SMax",          "FClamp",  "UClamp",     "SClamp", "FMix",  "IMix",  "Step",
    "SmoothStep",  "Fma",
};

/// The assembler takes "!word" in place of anything.
std::string raw(std::uint32_t word) { return "!" + std::to_string(word); }

template <typename Enum>
std::string name_of(std::uint32_t word) {
    std::string const name(spv::stringifyEnum(static_cast<Enum>(word)));
    return name.empty() ? raw(word) : name;
}

std::string spell_word(char kind, std::uint32_t word, std::uint32_t previous) {
    switch (kind) {
    case 'n': return std::to_string(word);
    case 'e': return word - 1 < std::size(glsl_names) ? std::string(glsl_names[word - 1]) : raw(word);
    case 'd':
        return previous == static_cast<std::uint32_t>(spv::Decoration::BuiltIn) ? name_of<spv::BuiltIn>(word)
                                                                                : std::to_string(word);
    case 'A': return name_of<spv::AddressingModel>(word);
    case 'B': return name_of<spv::FPEncoding>(word);
    case 'C': return name_of<spv::Capability>(word);
    case 'D': return name_of<spv::Decoration>(word);
    case 'E': return name_of<spv::ExecutionMode>(word);
    case 'G':
        return word != 15 ? raw(word)
                          : "MatrixASignedComponentsKHR|MatrixBSignedComponentsKHR|MatrixCSignedComponentsKHR|"
                            "MatrixResultSignedComponentsKHR";
    case 'M': return name_of<spv::MemoryModel>(word);
    case 'O': return spv::symbolizeMemoryAccess(word) ? name_of<spv::MemoryAccess>(word) : raw(word);
    case 'P': return name_of<spv::PackedVectorFormat>(word);
    case 'S': return name_of<spv::StorageClass>(word);
    case 'X': return name_of<spv::ExecutionModel>(word);
    case 'Z': return word == 0 ? "None" : raw(word);
    default: return "%" + std::to_string(word);
    }
}

/// Takes the string that starts at word `index`.
std::string quote(llvm::ArrayRef<std::uint32_t> words, unsigned &index) {
    llvm::StringRef const rest(reinterpret_cast<char const *>(&words[index]),
                               (words.size() - index) * sizeof(words[0]));
    llvm::StringRef const text = rest.split('\0').first;
    index += text.size() / sizeof(words[0]) + 1;
    std::string quoted = "\"";
    for (char const letter : text) quoted.append(letter == '"' || letter == '\\', '\\').push_back(letter);
    return quoted + '"';
}

/// `float_bits` is 0 for an integer.
std::string spell_constant(llvm::ArrayRef<std::uint32_t> words, unsigned float_bits) {
    std::uint64_t const bits = words.front() | (words.size() > 1 ? std::uint64_t{words.back()} << 32 : 0);
    if (float_bits == 0) return std::to_string(bits);
    if ((float_bits == 32 || float_bits == 64) && float_bits == 32 * words.size()) {
        llvm::APFloat const number(float_bits == 32 ? llvm::APFloat::IEEEsingle() : llvm::APFloat::IEEEdouble(),
                                   llvm::APInt(float_bits, bits));
        llvm::SmallString<32> text;
        number.toString(text);
        if (number.isZero() || number.isNormal()) return std::string(text);
    }
    return llvm::join(llvm::map_range(words, raw), " ");
}

class Disassembler {
  public:
    std::string line(Opcode opcode, llvm::ArrayRef<std::uint32_t> words) {
        if (opcode == Opcode::OpTypeFloat && words.size() > 1) float_bits_[words[0]] = words[1];
        auto const *const form = llvm::find_if(forms, [&](Form const &known) { return known.opcode == opcode; });
        std::string_view kinds = form == std::end(forms) ? "tri" : form->operands;

        std::string result;
        std::string text = name_of<Opcode>(static_cast<std::uint32_t>(opcode));
        for (unsigned index = 0; index < words.size();) {
            char const kind = kinds.empty() ? 'n' : kinds.front();
            if (kinds.size() > 1) kinds.remove_prefix(1);
            if (kind == 'r')
                result = "%" + std::to_string(words[index++]) + " =";
            else if (kind == 's')
                text += " " + quote(words, index);
            else if (kind == 'k') {
                text += " " + spell_constant(words.drop_front(index), float_bits_[words[0]]);
                break;
            } else {
                text += " " + spell_word(kind, words[index], index ? words[index - 1] : 0);
                ++index;
            }
        }
        return llvm::formatv("{0,8} {1}\n", result, text);
    }

  private:
    std::map<std::uint32_t, unsigned> float_bits_; // By the id of a float type.
};

} // namespace

llvm::Expected<std::string> disassemble_spirv(llvm::StringRef bytes) {
    std::vector<std::uint32_t> module(bytes.size() / sizeof(std::uint32_t));
    if (bytes.size() % sizeof(std::uint32_t) != 0 || module.size() < spv::kHeaderWordCount)
        return llvm::createStringError("it is not a SPIR-V module");
    std::memcpy(module.data(), bytes.data(), bytes.size());
    if (module[0] != spv::kMagicNumber) return llvm::createStringError("it is not a SPIR-V module");

    std::string text = llvm::formatv("; SPIR-V {0}.{1}\n", module[1] >> 16, module[1] >> 8 & 0xFF);
    Disassembler disassembler;
    for (auto words = llvm::ArrayRef(module).drop_front(spv::kHeaderWordCount); !words.empty();) {
        std::size_t const length = words.front() >> 16;
        if (length == 0 || length > words.size())
            return llvm::createStringError("the instruction at word %zu has a wrong length",
                                           module.size() - words.size());
        text += disassembler.line(static_cast<Opcode>(words.front() & 0xFFFF), words.slice(1, length - 1));
        words = words.drop_front(length);
    }
    return text;
}

} // namespace nkjit
