// The dtypes as a caller sees them. Their codes are decoded here without the records that the compiler reads, so that
// the two check each other.
#pragma once

#include "numkong/jit.h"
#include "numkong/numkong.h"

#include <functional>
#include <string>
#include <vector>

namespace nkjit::test {

struct Format {
    std::string name;
    nk_dtype_t dtype;
    std::size_t bytes, result_bytes;

    // Its entry points.
    decltype(&nk_dots_pack_size_f32_best) pack_size;
    std::function<nk_status_t(void const *, nk_size_t, nk_size_t, nk_size_t, void *, nk_size_t, nk_size_t,
                              nk_capability_t)>
        pack;
    decltype(&nk_dots_packed_shape_f32_best) packed_shape;
    decltype(&nk_dots_packed_workspace_size_f32_best) packed_workspace_size;
    std::function<nk_status_t(void const *, void const *, void *, nk_size_t, nk_size_t, nk_size_t, nk_size_t, nk_size_t,
                              void *, nk_size_t, nk_capability_t)>
        packed;
    decltype(&nk_dots_symmetric_workspace_size_f32_best) symmetric_workspace_size;
    std::function<nk_status_t(void const *, nk_size_t, nk_size_t, nk_size_t, void *, nk_size_t, nk_size_t, nk_size_t,
                              void *, nk_size_t, nk_capability_t)>
        symmetric;

    bool is_float() const { return dtype != nk_i8_k && dtype != nk_u8_k; }
    double decode(std::uint32_t code) const;

    /// For integers, zero, infinities and normal numbers. Bits that do not fit are dropped.
    std::uint32_t encode(double value) const;
};

std::vector<Format> const &formats();
Format const &format_of(nk_dtype_t dtype);

/// Each capability that this machine has, as a mask of one bit.
std::vector<nk_capability_t> machine_capabilities();
std::string capability_name(nk_capability_t mask);

} // namespace nkjit::test
