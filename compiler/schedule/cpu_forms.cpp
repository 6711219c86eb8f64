#include "compiler/schedule/cpu_forms.hpp"

namespace nkjit {
namespace {

constexpr std::int64_t panel_columns = spec::default_panel_columns;

std::int64_t whole_lines(std::int64_t bytes) {
    return (bytes + cache_line_bytes - 1) / cache_line_bytes * cache_line_bytes;
}

std::int64_t column_step_bytes(spec::Selection const &selection, CpuTarget const &target, bool decoded) {
    if (!decoded) return static_cast<std::int64_t>(selection.b->bytes(selection.group()));
    spec::Dtype const &lane = goes_through_f16(selection, target) ? spec::f16 : *selection.sum;
    return static_cast<std::int64_t>(lane.bytes(selection.parts()));
}

} // namespace

bool goes_through_f16(spec::Selection const &selection, CpuTarget const &target) {
    if (selection.instruction->is_matrix() || selection.mixed_group) return false;
    if (!target.capability().has(spec::feature::f16c)) return false; // Others' conversions take turns from multiplies.
    constexpr unsigned magnitudes = 128;
    ByteLookup const *lookup = target.byte_lookup(selection.instruction->vector_bits(), magnitudes);
    bool const fits = selection.b->code_bits() == 8 && selection.b->exponent_bits >= 4; // As unpack_to_f16 needs.
    return fits && selection.b_operand() == spec::f32 && target.widens(spec::f16) && lookup &&
           lookup->entries < magnitudes;
}

bool decodes_by_table(spec::Dtype const &codes, CpuTarget const &target) {
    return codes.is_narrow() && codes.is_float() && target.byte_lookup(target.registers().vector_bits, 1);
}

ChunkForm::ChunkForm(spec::Selection const &selection, CpuTarget const &target, bool decoded)
    : column_bytes(column_step_bytes(selection, target, decoded)), scale_column_bytes(decoded ? sizeof(float) : 1),
      step_bytes(column_bytes * panel_columns),
      block_steps((decoded ? selection.block() : selection.b->block) / selection.group()),
      block_scale_bytes(block_steps ? scale_column_bytes * panel_columns : 0) {
    if (decoded && selection.instruction->is_scalable())
        column_bytes /= std::int64_t{selection.parts()} * (selection.instruction->widens ? 2 : 1);
}

RowForm::RowForm(spec::Selection const &selection, CpuTarget const &target, unsigned chunk_steps)
    : step_bytes(static_cast<std::int64_t>(selection.sum->bytes(selection.mixed_group ? selection.parts() : 1))),
      plane_bytes(static_cast<std::int64_t>(selection.sum->bytes(selection.mixed_group ? 1 : chunk_steps))),
      corrections(static_cast<std::int64_t>(selection.sum->bytes(chunk_steps)) * selection.parts()) {
    std::int64_t const runs = selection.run_steps() ? chunk_steps / selection.run_steps() : 0;
    run_plane_bytes = whole_lines(runs * std::int64_t{sizeof(float)});
    scales = corrections + (selection.b_bias ? run_plane_bytes : 0);
    scale_codes = scales + (selection.a->block ? run_plane_bytes : 0);
    far_scales = scale_codes + (selection.a->block ? whole_lines(runs) : 0);
    bytes = far_scales + (scale_form(selection, target) == ScaleForm::halves ? cache_line_bytes : 0);
}

} // namespace nkjit
