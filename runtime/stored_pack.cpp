#include "runtime/stored_pack.hpp"

#include <bit>
#include <cstring>

namespace nkjit {
namespace {

nk_status_t check_format(spec::PackHeader const &header) {
    if (header.magic != spec::pack_magic || header.version == 0)
        return fail(nk_pack_mismatch_k, "b_packed starts with ", in_hex(std::bit_cast<std::uint64_t>(header.magic)),
                    ", which is no pack's header; the header is written by the packing window that starts at column 0");
    if (header.version > spec::pack_version)
        return fail(nk_pack_mismatch_k, "b_packed has format version ", header.version, ", newer than the ",
                    spec::pack_version, " that this release reads; upgrade the library or pack again");
    return nk_success_k;
}

nk_status_t refuse_capability(nk_capability_t packed_for, nk_capability_t capabilities) {
    if (!std::has_single_bit(packed_for))
        return fail(nk_pack_mismatch_k, "b_packed is damaged: its capability is ", in_hex(packed_for),
                    ", but must be one bit");
    if (selects_cpu(packed_for) != selects_cpu(capabilities))
        return fail(nk_pack_mismatch_k, "b_packed was packed for ", describe_mask(packed_for),
                    ", but capabilities selects ", selects_cpu(capabilities) ? "the CPU" : "a GPU",
                    ", which needs a pack of its own");
    if (!(packed_for & capabilities))
        return fail(nk_pack_mismatch_k, "b_packed was packed for ", describe_mask(packed_for),
                    ", which capabilities must hold, but it is ", describe_mask(capabilities));
    return fail(nk_pack_mismatch_k, "b_packed was packed for ", describe_mask(packed_for),
                ", which this machine lacks; pack again here");
}

} // namespace

nk_status_t open_pack(Plan const &plan, void const *b_packed, nk_capability_t capabilities, nk_capability_t usable,
                      StoredPack &pack) noexcept {
    NKJIT_TRY(check_not_null("b_packed", b_packed));
    spec::PackHeader header;
    std::memcpy(&header, b_packed, sizeof(header));
    NKJIT_TRY(check_format(header));

    spec::Dtype const &dtype = *plan.dtype;
    if (header.dtype != dtype.code)
        return fail(nk_pack_mismatch_k, "b_packed holds ", nk_dtype_name(static_cast<nk_dtype_t>(header.dtype)),
                    ", but the call is for ", dtype.name);

    Choice const *const choice = plan.first_in(header.capability & usable);
    if (!choice || choice->mask != header.capability) return refuse_capability(header.capability, capabilities);
    if (!choice->reads(header.layout))
        return fail(nk_pack_mismatch_k, "b_packed has panels of ", header.layout.panel_columns,
                    " columns in groups of ", header.layout.group, ", a layout that ", choice->capability->name,
                    " cannot read for ", dtype.name);
    if (!is_valid_depth(dtype, header.depth) || !spec::pack_bytes(header.layout, dtype, header.columns, header.depth))
        return fail(nk_pack_mismatch_k, "b_packed is damaged: no pack has ", header.columns, " columns of depth ",
                    header.depth);

    pack = {choice->capability, header.layout, header.columns, header.depth};
    return nk_success_k;
}

} // namespace nkjit
