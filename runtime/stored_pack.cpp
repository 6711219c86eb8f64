#include "runtime/stored_pack.hpp"

#include <bit>
#include <cstring>

namespace nkjit {
namespace {

constexpr PackKind dots_kind{"b_packed", spec::pack_magic, spec::pack_version, "pack", "column 0"};

nk_status_t check_format(PackKind const &kind, PackIdentity const &header) {
    if (header.magic != kind.magic || header.version == 0)
        return fail(nk_pack_mismatch_k, kind.name, " starts with ", in_hex(std::bit_cast<std::uint64_t>(header.magic)),
                    ", which is no ", kind.description,
                    "'s header; the header is written by the packing window that starts at ", kind.first_window);
    if (header.version > kind.version)
        return fail(nk_pack_mismatch_k, kind.name, " has format version ", header.version, ", newer than the ",
                    kind.version, " that this release reads; upgrade the library or pack again");
    return nk_success_k;
}

nk_status_t refuse_capability(PackKind const &kind, nk_capability_t packed_for, nk_capability_t capabilities) {
    if (!std::has_single_bit(packed_for))
        return fail(nk_pack_mismatch_k, kind.name, " is damaged: its capability is ", in_hex(packed_for),
                    ", but must be one bit");
    if (selects_cpu(packed_for) != selects_cpu(capabilities))
        return fail(nk_pack_mismatch_k, kind.name, " was packed for ", describe_mask(packed_for),
                    ", but capabilities selects ", selects_cpu(capabilities) ? "the CPU" : "a GPU",
                    ", which needs a pack of its own");
    if (!(packed_for & capabilities))
        return fail(nk_pack_mismatch_k, kind.name, " was packed for ", describe_mask(packed_for),
                    ", which capabilities must hold, but it is ", describe_mask(capabilities));
    return fail(nk_pack_mismatch_k, kind.name, " was packed for ", describe_mask(packed_for),
                ", which this machine lacks; pack again here");
}

} // namespace

nk_status_t identify_pack(PackKind const &kind, PackIdentity const &identity, Plan const &plan,
                          nk_capability_t capabilities, nk_capability_t usable, Choice const *&choice) noexcept {
    NKJIT_TRY(check_format(kind, identity));
    if (identity.dtype != plan.dtype->code)
        return fail(nk_pack_mismatch_k, kind.name, " holds ", nk_dtype_name(static_cast<nk_dtype_t>(identity.dtype)),
                    ", but the call is for ", plan.dtype->name);
    choice = plan.first_in(identity.capability & usable);
    if (choice && choice->mask == identity.capability) return nk_success_k;
    return refuse_capability(kind, identity.capability, capabilities);
}

// Small products would feel the calls.
[[gnu::flatten]] nk_status_t open_pack(Plan const &plan, void const *b_packed, nk_capability_t capabilities,
                                       nk_capability_t usable, StoredPack &pack) noexcept {
    NKJIT_TRY(check_not_null("b_packed", b_packed));
    spec::PackHeader header;
    std::memcpy(&header, b_packed, sizeof(header));
    Choice const *choice = nullptr;
    NKJIT_TRY(identify_pack(dots_kind, {header.magic, header.version, header.dtype, header.capability}, plan,
                            capabilities, usable, choice));

    spec::Dtype const &dtype = *plan.dtype;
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
