#include "compiler/emit/machine_text.hpp"

#include <llvm-c/Disassembler.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/TargetSelect.h>

#include <mutex>

namespace nkjit {
namespace {

constexpr std::size_t bytes_per_line = 16;

std::string line_at(std::uint64_t offset, std::string text) {
    std::ranges::replace(text, '\t', ' ');
    return llvm::formatv("{0,6:x-}:  {1}\n", offset, llvm::StringRef(text).trim());
}

std::string line_of_bytes(std::uint64_t offset, llvm::ArrayRef<std::uint8_t> bytes) {
    auto const spell = [](std::uint8_t byte) { return "0x" + llvm::utohexstr(byte, /*LowerCase=*/true, /*Width=*/2); };
    return line_at(offset, ".byte " + llvm::join(llvm::map_range(bytes, spell), ", "));
}

/// Where the instructions so far lead.
struct References {
    std::uint64_t lowest_code;
    std::optional<std::uint64_t> constant{}; // That the latest reads.
};

/// LLVM asks for the name of each address that an instruction has. There are no names, but it tells the address.
char const *note_reference(void *context, std::uint64_t address, std::uint64_t *kind, std::uint64_t,
                           char const **name) {
    auto &references = *static_cast<References *>(context);
    if (*kind == LLVMDisassembler_ReferenceType_In_Branch)
        references.lowest_code = std::min(references.lowest_code, address);
    if (*kind == LLVMDisassembler_ReferenceType_In_PCrel_Load) references.constant = address;
    *kind = LLVMDisassembler_ReferenceType_InOut_None;
    *name = nullptr;
    return nullptr;
}

/// The lines from `begin` to the end of `bytes`.
std::string decode(LLVMDisasmContextRef decoder, llvm::ArrayRef<std::uint8_t> bytes, std::uint64_t begin,
                   llvm::ArrayRef<std::uint64_t> entries, References &references) {
    std::string text;
    for (std::uint64_t offset = begin; offset < bytes.size();) {
        if (llvm::is_contained(entries, offset)) text += "entry:\n";
        std::array<char, 256> instruction{};
        std::size_t const size =
            LLVMDisasmInstruction(decoder, const_cast<std::uint8_t *>(&bytes[offset]), bytes.size() - offset, offset,
                                  instruction.data(), instruction.size());
        auto const constant = std::exchange(references.constant, std::nullopt);
        std::string const comment = constant ? llvm::formatv("  # {0:x}", *constant).str() : "";
        text += size ? line_at(offset, instruction.data() + comment) : line_of_bytes(offset, bytes[offset]);
        offset += std::max<std::size_t>(size, 1);
    }
    return text;
}

} // namespace

llvm::Expected<std::string> disassemble_image(llvm::ArrayRef<std::uint8_t> image, llvm::ArrayRef<std::uint64_t> entries,
                                              CpuTarget const &target) {
    static std::once_flag registered;
    std::call_once(registered, [] {
        llvm::InitializeAllTargetInfos();
        llvm::InitializeAllTargetMCs();
        llvm::InitializeAllDisassemblers();
    });
    References references{image.size()};
    std::uint64_t &lowest = references.lowest_code;
    for (std::uint64_t const entry : entries) lowest = std::min(lowest, entry);
    std::unique_ptr<void, decltype(&LLVMDisasmDispose)> const decoder(
        LLVMCreateDisasmCPUFeatures(std::string(target.architecture().triple).c_str(),
                                    std::string(target.architecture().baseline).c_str(), target.llvm_features().c_str(),
                                    &references, 0, nullptr, note_reference),
        LLVMDisasmDispose);
    if (!decoder) return llvm::createStringError("this LLVM cannot disassemble the target's code");

    // Constants come first, and nothing marks their end: code starts at the lowest place that other code leads to.
    std::string code;
    for (std::uint64_t end = image.size(); lowest != end;) {
        std::uint64_t const begin = lowest;
        code.insert(0, decode(decoder.get(), image.take_front(end), begin, entries, references));
        end = begin;
    }
    std::string constants;
    for (std::uint64_t offset = 0; offset < lowest; offset += bytes_per_line)
        constants += line_of_bytes(offset, image.take_front(lowest).drop_front(offset).take_front(bytes_per_line));
    return constants + code;
}

} // namespace nkjit
