#include "tests/support/buffer.hpp"

#include <algorithm>
#include <new>

#include <sys/mman.h>
#include <unistd.h>

namespace nkjit::test {
namespace {

bool all_blank(std::uint8_t const *begin, std::uint8_t const *end) {
    return std::count(begin, end, Buffer::blank) == end - begin;
}

} // namespace

Buffer::Buffer(std::size_t rows, std::size_t row_bytes, Placement placement)
    : rows_(rows), row_bytes_(row_bytes), stride_(row_bytes + placement.padding) {
    auto const page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    usable_bytes_ = (size() + placement.gap + page - 1) / page * page;
    std::size_t const mapped = usable_bytes_ + 2 * page;
    void *const pages = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    usable_.reset(static_cast<std::uint8_t *>(pages) + page, [=](std::uint8_t *) { munmap(pages, mapped); });

    mprotect(usable_.get(), usable_bytes_, PROT_READ | PROT_WRITE);
    std::fill_n(usable_.get(), usable_bytes_, blank);
    data_ = usable_.get() + (placement.at_start ? placement.gap : usable_bytes_ - size() - placement.gap);
}

Buffer::Buffer(std::vector<std::uint8_t> const &bytes, Placement placement) : Buffer(1, bytes.size(), placement) {
    std::ranges::copy(bytes, data_);
}

bool Buffer::is_blank() const { return all_blank(usable_.get(), usable_.get() + usable_bytes_); }

bool Buffer::is_blank_outside_rows() const {
    for (std::size_t index = 1; index < rows_; ++index)
        if (!all_blank(row(index - 1) + row_bytes_, row(index))) return false;
    return all_blank(usable_.get(), data_) && all_blank(data_ + size(), usable_.get() + usable_bytes_);
}

void Buffer::make_read_only() const { mprotect(usable_.get(), usable_bytes_, PROT_READ); }

} // namespace nkjit::test
