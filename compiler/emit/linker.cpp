// lld takes the process for its own, and knows only files. So we are linked with --wrap for each function of LLVM
// through which it would reach them, and it calls the one at the end of this file instead.
#include "compiler/emit/linker.hpp"

#include <lld/Common/CommonLinkerContext.h>
#include <lld/Common/Driver.h>
#include <llvm/Support/FileOutputBuffer.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Parallel.h>
#include <llvm/Support/SaveAndRestore.h>

#include <csetjmp>
#include <mutex>

LLD_HAS_DRIVER(elf)

namespace nkjit {
namespace {

struct Link {
    llvm::StringRef input;
    std::string output{}, complaints{};
    llvm::raw_string_ostream messages{complaints};
    std::jmp_buf before_lld{};
};

std::mutex turn; // lld keeps its state in a global.
Link *under_way = nullptr;

class Output : public llvm::FileOutputBuffer {
  public:
    Output(llvm::StringRef path, std::size_t size) : FileOutputBuffer(path), bytes_(size) {}

    std::uint8_t *getBufferStart() const override { return bytes_.data(); }
    std::uint8_t *getBufferEnd() const override { return bytes_.data() + bytes_.size(); }
    std::size_t getBufferSize() const override { return bytes_.size(); }
    llvm::Error commit() override {
        under_way->output.assign(bytes_.begin(), bytes_.end());
        return llvm::Error::success();
    }

  private:
    mutable std::vector<std::uint8_t> bytes_;
};

/// lldMain() would survive a fatal error only with LLVM's crash recovery, which takes over the process's signals.
bool run_lld(Link &link) {
    static constexpr char const *arguments[]{"ld.lld", "-shared", "--no-undefined", "--threads=1",
                                             "object", "-o",      "/dev/null"};
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): lld cannot be unwound.
    if (setjmp(link.before_lld) != 0) return false; // Its state is half built, and is left. Each link has its own.
    bool const is_linked =
        lld::elf::link(arguments, link.messages, link.messages, /*exitEarly=*/false, /*disableOutput=*/false);
    lld::CommonLinkerContext::destroy();
    return is_linked;
}

} // namespace

llvm::Expected<std::string> link_shared_object(llvm::StringRef object) {
    std::scoped_lock const lock(turn);
    Link link{object};
    llvm::SaveAndRestore const current(under_way, &link);
    llvm::SaveAndRestore const threads(llvm::parallel::strategy); // --threads sets it for the process.
    if (run_lld(link)) return std::move(link.output);
    return llvm::createStringError("lld cannot link the kernel: " + llvm::StringRef(link.complaints).trim());
}

// Apple's linker has no --wrap. There a definition of ours serves this library alone, so it takes the name itself.
#ifdef __APPLE__
#define IN_PLACE_OF(symbol) asm("_" symbol)
#else
#define IN_PLACE_OF(symbol) asm("__wrap_" symbol)
#endif

#ifdef _LIBCPP_VERSION
#define OPTIONAL_ALIGN "NSt3__18optionalINS_5AlignEEE"
#else
#define OPTIONAL_ALIGN "St8optionalINS_5AlignEE"
#endif

// NOLINTBEGIN(misc-use-internal-linkage)
decltype(llvm::MemoryBuffer::getFile)
    read_input IN_PLACE_OF("_ZN4llvm12MemoryBuffer7getFileERKNS_5TwineEbbb" OPTIONAL_ALIGN);
decltype(llvm::FileOutputBuffer::create) open_output IN_PLACE_OF("_ZN4llvm16FileOutputBuffer6createENS_9StringRefEmj");
void keep_options() IN_PLACE_OF("_ZN4llvm2cl25ResetAllOptionOccurrencesEv");
void keep_llvm_running() IN_PLACE_OF("_ZN4llvm13llvm_shutdownEv");
[[noreturn]] void leave_lld(int status, bool skips_cleanup) IN_PLACE_OF("_ZN4llvm3sys7Process4ExitEib");
// NOLINTEND(misc-use-internal-linkage)

llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> read_input(llvm::Twine const &path, bool, bool, bool,
                                                              std::optional<llvm::Align>) {
    return llvm::MemoryBuffer::getMemBufferCopy(under_way->input, path);
}

llvm::Expected<std::unique_ptr<llvm::FileOutputBuffer>> open_output(llvm::StringRef path, std::size_t size, unsigned) {
    return std::make_unique<Output>(path, size);
}

/// Other threads are reading them, and the host may have set some.
void keep_options() {}

// These two follow a fatal error.
void keep_llvm_running() {}
void leave_lld(int /*status*/, bool /*skips_cleanup*/) {
    std::longjmp(under_way->before_lld, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
}

} // namespace nkjit
