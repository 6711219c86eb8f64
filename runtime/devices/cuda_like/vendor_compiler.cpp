#include "runtime/devices/cuda_like/vendor_compiler.hpp"

#include <cstring>

namespace nkjit::cuda_like {
namespace {

/// They make static objects as they go, so exit must wait for a compile before it destroys the newest of them.
void run_in_library(std::function<void()> const &work) {
    gpu::run_apart(work);
    gpu::finish_before_exit([] {});
}

} // namespace

void VendorCompiler::Library::find_calls(SymbolFinder &find, std::string const &prefix, std::string const &code) {
    find(create, (prefix + "CreateProgram").c_str());
    find(destroy, (prefix + "DestroyProgram").c_str());
    find(compile, (prefix + "CompileProgram").c_str());
    find(log_size, (prefix + "GetProgramLogSize").c_str());
    find(get_log, (prefix + "GetProgramLog").c_str());
    find(code_size, (prefix + "Get" + code + "Size").c_str());
    find(get_code, (prefix + "Get" + code).c_str());
}

CompilerResult VendorCompiler::translate(std::string const &source) const {
    Library::Program program = nullptr;
    if (!library_ || library_->create(&program, source.c_str(), facts_.source_file, 0, nullptr, nullptr) != 0)
        return {CompilerResult::Status::failed, "it could not start", {}};
    Library const &library = *library_;
    std::vector<char const *> options(facts_.options.size());
    std::ranges::transform(facts_.options, options.begin(), &std::string::c_str);
    bool const is_made = library.compile(program, static_cast<int>(options.size()), options.data()) == 0;

    std::size_t size = 0;
    (is_made ? library.code_size : library.log_size)(program, &size);
    std::string bytes(size, '\0');
    (is_made ? library.get_code : library.get_log)(program, bytes.data());
    library.destroy(&program);
    if (!bytes.starts_with("\177ELF")) bytes.resize(std::strcspn(bytes.c_str(), is_made ? "" : "\n"));
    return {is_made ? CompilerResult::Status::ok : CompilerResult::Status::failed, std::move(bytes), {}};
}

void VendorCompiler::give_up(std::string reason) {
    absence_ = std::move(reason);
    if (!must_serve())
        log_line({"the driver compiles our PTX for ", facts_.chip.c_str(), ", since LLVM does not know that chip and ",
                  facts_.name, " cannot serve: ", absence_->c_str()});
}

std::string VendorCompiler::name_for(spec::Key const &key) {
    if (spec::capability_with_bit(key.capability)->name != facts_.capability) return {};
    if (is_set_to("never")) return is_needed() ? facts_.name : "";
    if (facts_.does_llvm_know_chip && !is_set_to("always")) return {};
    if (!library_ && !absence_) {
        Library found;
        std::string reason;
        run_in_library([&] { reason = open(found); });
        if (reason.empty())
            library_ = std::move(found);
        else
            give_up(std::move(reason));
    }
    if (library_ && !absence_) return library_->name + " for " + facts_.chip;
    // If it must serve and cannot, a name that no entry has keeps the cache from hiding that.
    return must_serve() ? facts_.name : "";
}

nk_status_t VendorCompiler::remake(store::KernelId const &kernel, CompilerResult &result) {
    std::string const name = name_for(kernel.key);
    if (name.empty()) return nk_success_k;
    if (is_set_to("never"))
        return fail(nk_missing_kernel_k, "LLVM does not know ", facts_.chip.c_str(), ", and ", facts_.variable,
                    " is never");
    if (absence_)
        return fail(nk_missing_library_k, is_needed() ? "LLVM does not know the chip, and " : facts_.variable,
                    is_needed() ? "" : " is always, but ", facts_.name, " cannot serve ", facts_.chip.c_str(), ": ",
                    absence_->c_str());

    CompilerResult source =
        ask_compiler({.task = spec::Task::emit, .key = kernel.key, .stage = facts_.stage, .device = kernel.device});
    CompilerResult made = source;
    if (source.status == CompilerResult::Status::ok) run_in_library([&] { made = translate(source.bytes); });
    if (made.status == CompilerResult::Status::ok) {
        made.launches = std::move(source.launches.empty() ? result.launches : source.launches);
        result = std::move(made);
        return nk_success_k;
    }
    std::string reason =
        name.substr(0, name.rfind(" for ")) + " did not compile " + spec::describe(kernel.key) + ": " + made.bytes;
    if (must_serve()) return fail(nk_missing_kernel_k, reason.c_str());
    give_up(std::move(reason));
    return nk_success_k;
}

} // namespace nkjit::cuda_like
