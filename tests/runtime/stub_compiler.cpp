// Stands in for the compiler, to fail and stall on demand. The key's dtype picks what it does.
#include "ir/spec/compiler_interface.hpp"

#include <cstdlib>

#include <unistd.h>

using namespace nkjit::spec;

namespace {

/// Tells the test that a compile has begun, and waits for its leave to go on.
void stall() {
    char const *const socket_text = std::getenv("NKJIT_TEST_SOCKET");
    if (!socket_text) return;
    int const socket = std::stoi(socket_text);
    char byte = 0;
    if (write(socket, &byte, 1) != 1 || read(socket, &byte, 1) != 1) std::abort();
}

} // namespace

extern "C" [[gnu::visibility("default")]] void
nk_jit_compiler_serve(CompilerRequest const *request, void (*deliver)(CompilerReply const *, void *), void *context) {
    std::uint32_t const dtype = request->key.a_dtype;
    if (dtype == u8.code) stall();
    bool const fails = dtype == f16.code;
    std::string_view const bytes = fails ? "the stub refuses" : "\xC3"; // ret
    Launch const launch{dtype == f32.code ? bytes.size() : 0};
    CompilerReply const reply{fails, bytes.data(), bytes.size(), &launch, 1};
    deliver(&reply, context);
}
