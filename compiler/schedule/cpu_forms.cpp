#include "compiler/schedule/cpu_forms.hpp"

namespace nkjit {
namespace {

constexpr std::int64_t panel_columns = spec::default_panel_columns;

std::int64_t whole_lines(std::int64_t bytes) {
    return (bytes + cache_line_bytes - 1) / cache_line_bytes * cache_line_bytes;
}

} // namespace

ChunkForm::ChunkForm(spec::Selection const &selection, CpuTarget const &target, bool decoded)
    : column_bytes(static_cast<std::int64_t>(decoded ? selection.sum->bytes() : selection.b->bytes(selection.group()))),
      scale_column_bytes(decoded ? sizeof(float) : 1), row_bytes(column_bytes * panel_columns),
      step_bytes(row_bytes * (decoded ? selection.parts() : 1)), block_steps(selection.b->block / selection.group()),
      block_scale_bytes(block_steps ? scale_column_bytes * panel_columns : 0) {
    if (decoded) block_scale_bytes *= scale_words(scale_form(selection, target));
}

RowForm::RowForm(spec::Selection const &selection, CpuTarget const &target, unsigned chunk_steps)
    : plane_bytes(static_cast<std::int64_t>(selection.sum->bytes(chunk_steps))),
      corrections(plane_bytes * selection.parts()) {
    std::int64_t const runs = selection.run_steps() ? chunk_steps / selection.run_steps() : 0;
    run_plane_bytes = whole_lines(runs * std::int64_t{sizeof(float)});
    scales = corrections + (selection.b_bias ? run_plane_bytes : 0);
    scale_codes = scales + run_plane_bytes * scale_words(scale_form(selection, target));
    bytes = scale_codes + (selection.a->block ? whole_lines(runs) : 0);
}

} // namespace nkjit
