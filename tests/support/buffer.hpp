// Memory that exposes stray reads and writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace nkjit::test {

/// Where rows lie between two unmapped pages.
struct Placement {
    std::size_t padding = 3; // Bytes between rows. An odd number misaligns every other row.
    std::size_t gap = 0;     // Bytes between the rows and the page that they are pushed against.
    bool at_start = false;   // Against the page before them, rather than the one after.
};

/// Rows of bytes. Every byte starts as 0xFF, which is a NaN in every float type and never zero in an integer.
class Buffer {
  public:
    static constexpr std::uint8_t blank = 0xFF;

    Buffer(std::size_t rows, std::size_t row_bytes, Placement placement = {});
    explicit Buffer(std::vector<std::uint8_t> const &bytes, Placement placement = {});

    std::uint8_t *data() const { return data_; }
    std::uint8_t *row(std::size_t index) const { return data_ + index * stride_; }
    std::size_t stride() const { return stride_; }
    std::size_t size() const { return rows_ ? (rows_ - 1) * stride_ + row_bytes_ : 0; }
    std::vector<std::uint8_t> bytes() const { return {data_, data_ + size()}; }

    bool is_blank() const;
    bool is_blank_outside_rows() const;
    void make_read_only() const;

  private:
    std::size_t rows_, row_bytes_, stride_, usable_bytes_;
    std::shared_ptr<std::uint8_t> usable_;
    std::uint8_t *data_;
};

} // namespace nkjit::test
