// The command's inputs.
#include "tests/fuzz/readers.hpp"
#include "tools/command/error.hpp"
#include "tools/command/gather.hpp"

#include <cstring>

#include <sys/mman.h>
#include <unistd.h>

namespace nkjit::fuzz {
namespace {

using command::Array;

std::string path_of_file_with(std::string_view bytes) {
    static int const file = memfd_create("input", MFD_CLOEXEC);
    require(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
    return "/proc/self/fd/" + std::to_string(file);
}

/// The file is mapped, so AddressSanitizer would not see a read just past its end.
void check_bounds(Array const &array) {
    std::uint64_t rows = 1;
    for (std::uint64_t const size : std::span(array.shape).first(array.shape.size() - 1))
        require(!__builtin_mul_overflow(rows, size, &rows));
    require(array.rows == rows);
    if (array.rows == 0 || array.depth == 0) return;

    std::string_view const file = array.file->prefix(UINT64_MAX);
    std::uint64_t const start = reinterpret_cast<char const *>(array.data) - file.data();
    std::uint64_t const last =
        command::offset_of(array.row_axes, array.rows - 1) + (array.units_in_row() - 1) * array.steps.back();
    require(start < file.size() && last < file.size() && start + last + array.dtype->bytes() <= file.size());
}

void copy_rows(Array const &array) {
    if (array.rows == 0 || array.depth == 0) return;
    std::uint64_t const stride = array.dtype->bytes(array.depth);
    std::vector<unsigned char> codes(array.rows * stride);
    command::gather(array, 0, {array.dtype, array.rows, array.depth, stride, {codes.data(), nullptr, nullptr}});
}

bool read_array(std::string const &argument, spec::Dtype const *requested) {
    try {
        Array const array = command::open_any_array(argument, requested);
        check_bounds(array);
        copy_rows(array);
        return true;
    } catch (command::Error const &error) {
        return refused(error.what());
    }
}

} // namespace

bool read_npy(std::string_view bytes) {
    // These give a meaning to raw elements.
    constexpr std::array<spec::Dtype const *, 4> requests{nullptr, &spec::bf16, &spec::e4m3, &spec::i4};
    return read_array(path_of_file_with(bytes), requests[bytes.size() % requests.size()]);
}

bool read_safetensors(std::string_view bytes) {
    std::string file(bytes);
    // Half of the inputs get their length put right, or every mutation that changes it would stop there.
    std::uint64_t length = 0;
    if (std::size_t const last = file.rfind('}');
        file.size() % 2 && last != std::string::npos && last > sizeof(length)) {
        length = last + 1 - sizeof(length);
        std::memcpy(file.data(), &length, sizeof(length));
    }
    return read_array(path_of_file_with(file) + ":w", nullptr);
}

} // namespace nkjit::fuzz
