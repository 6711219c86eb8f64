// The whole interface of the compiler plug-in: one C function. Only plain data crosses it, so its callers need no LLVM.
#pragma once

#include "ir/spec/gpu_device.hpp"
#include "ir/spec/key.hpp"

namespace nkjit::spec {

inline constexpr char const *compiler_library_name = "numkong_jit_compiler"; // Without "lib" and the suffix.
inline constexpr char const *compiler_entry_name = "nk_jit_compiler_serve";

/// Raise it with any change to this file, the key, or any kernel's arguments or spans: a runtime and a compiler must
/// come from one build.
inline constexpr std::uint32_t compiler_interface_version = 8;

enum class Task : std::uint32_t {
    compile,     // Replies with a CPU's image, SPIR-V, PTX, an AMD code object or MSL, and its launches.
    emit,        // Replies with the kernel at `stage`.
    explain,     // Replies with the schedule and its reasons, as text.
    list_stages, // Replies with a line for each stage of the key's capability: its name, a tab, and what it holds.
    disassemble, // Replies with the text of `source`, which is what `compile` gave for the key.
};

struct CompilerRequest {
    std::uint32_t version = compiler_interface_version;
    Task task = Task::compile;
    Key key{};
    char const *stage = nullptr;  // To disassemble a CPU's image, its entry offsets instead, with spaces between.
    char const *source = nullptr; // Tile IR to take in place of the key's template; only the capability is then read.
    std::size_t source_bytes = 0;
    char const *source_name = nullptr; // For messages.
    GpuDevice device{};                // Read if the capability is vulkan or rocm.
    char const *program = nullptr;     // The text of the key's, whose number means nothing to another library.
};

/// A CPU's image runs at any multiple of this.
inline constexpr std::uint64_t image_alignment = 64;

/// An operand that a kernel copies by boxes, for which the runtime passes it a tensor map. What a box has outside the
/// operand arrives as zeros. From the innermost, a matrix's axes are bytes and rows. Those of a packed product's pack
/// are the words of a step, panels, the steps of a slab, and slabs, so its box has no scales, and needs no swizzle.
struct TensorMap {
    std::uint32_t operand = 0, depth = 0; // The offsets in the arguments of its OperandWords, and of its rows' length.
    std::uint32_t element_bits = 0;
    std::uint32_t box_rows = 0;  // 0 if there is no map.
    std::uint32_t box_bytes = 0; // Of each row: 32, 64 or 128, which is also the width of a matrix's swizzle.
};

/// One step of a kernel. The runtime runs them in order, each with the same arguments.
struct Launch {
    std::uint64_t entry_offset = 0; // Into a CPU's image. A GPU's entry point has the key's symbol_name.

    // The rest is for a GPU. A workgroup computes one tile, over one span of the depth.
    std::uint32_t tile_rows = 0; // 0 for a pack, whose grid has only columns.
    std::uint32_t tile_columns = 0;
    std::uint32_t depth_span = 0;
    std::uint32_t subgroup = 0;    // If not 0, it must run on full subgroups of this size.
    std::uint32_t carry_bytes = 0; // What each workgroup hands from one span to the next, beside its cells of C.

    // A SPIR-V module says these itself.
    std::uint32_t invocations = 0, workgroup_bytes = 0;
    std::uint32_t resident = 0; // If not 0, at most this many workgroups for each multiprocessor share out the tiles.
    std::array<TensorMap, 3> tensor_maps{};
};

/// Valid only during the call that delivers it.
struct CompilerReply {
    bool failed;
    char const *bytes; // The result, or on failure a message for the user.
    std::size_t size;
    Launch const *launches;
    std::size_t launch_count;
};

/// Calls `deliver` exactly once before it returns. Thread-safe. Needs a stack of `compiler_stack_bytes`.
using CompilerEntry = void (*)(CompilerRequest const *request, void (*deliver)(CompilerReply const *, void *context),
                               void *context);

inline constexpr std::size_t compiler_stack_bytes = std::size_t{16} << 20;

} // namespace nkjit::spec
