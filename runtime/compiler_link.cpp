#include "runtime/compiler_link.hpp"

#include "runtime/os/library.hpp"
#include "runtime/os/thread.hpp"

#include <atomic>
#include <exception>

namespace nkjit {
namespace {

using Status = CompilerResult::Status;

os::Symbol load_compiler() {
    std::string const folder = os::own_folder();
    if (folder.empty()) return {nullptr, "the folder of this library is unknown"};
    std::string const file = os::library_file_name(spec::compiler_library_name);

    os::Symbol beside = os::load_symbol(folder + "/" + file, spec::compiler_entry_name);
    if (beside.address) return beside;
    os::Symbol in_lib = os::load_symbol(folder + "/../lib/" + file, spec::compiler_entry_name);
    if (!in_lib.address && !folder.ends_with("/lib")) in_lib.error = beside.error + "; " + in_lib.error;
    return in_lib;
}

/// Only success is remembered, so a plug-in that is installed later is still found. Threads that race load it twice,
/// which the system makes harmless.
os::Symbol compiler_entry() {
    static std::atomic<void *> loaded{nullptr};
    if (void *const address = loaded.load()) return {address, {}};
    os::Symbol symbol = load_compiler();
    if (symbol.address) loaded.store(symbol.address);
    return symbol;
}

struct Inbox {
    CompilerResult result;
    std::exception_ptr thrown; // Held back, because the plug-in is not built to be unwound.
};

void receive(spec::CompilerReply const *reply, void *context) noexcept {
    Inbox &inbox = *static_cast<Inbox *>(context);
    try {
        inbox.result = {reply->failed ? Status::failed : Status::ok,
                        {reply->bytes, reply->bytes + reply->size},
                        {reply->launches, reply->launches + reply->launch_count}};
    } catch (...) {
        inbox.thrown = std::current_exception();
    }
}

} // namespace

CompilerResult ask_compiler(spec::CompilerRequest const &request) {
    Inbox inbox;
    os::run_on_deep_stack(spec::compiler_stack_bytes, [&] {
        os::Symbol const entry = compiler_entry();
        if (entry.address)
            reinterpret_cast<spec::CompilerEntry>(entry.address)(&request, receive, &inbox);
        else
            inbox.result = {Status::missing, "the compiler plug-in cannot be loaded: " + entry.error, {}};
    });
    if (inbox.thrown) std::rethrow_exception(inbox.thrown);
    return std::move(inbox.result);
}

} // namespace nkjit
