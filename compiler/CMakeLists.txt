# Records and schedules are plain C++, and build in a moment.
add_library(nkjit_schedule STATIC
    schedule/cpu_explain.cpp schedule/cpu_forms.cpp schedule/cpu_schedule.cpp schedule/cpu_scratch.cpp
    schedule/cpu_attention.cpp
    schedule/gpu_attention.cpp schedule/gpu_attention_explain.cpp schedule/gpu_explain.cpp
    schedule/gpu_schedule.cpp targets/cpu_target.cpp targets/gpu_target.cpp)
target_link_libraries(nkjit_schedule PUBLIC nkjit_spec)

add_library(nkjit_passes STATIC
    passes/arguments.cpp passes/band.cpp passes/block_scales.cpp passes/compensated.cpp
    passes/decode.cpp passes/emitter.cpp passes/epilogue.cpp passes/grid_form.cpp
    passes/cpu/attach_schedules.cpp passes/cpu/block_grids.cpp passes/cpu/block_pack.cpp passes/cpu/block_product.cpp
    passes/cpu/blocking.cpp passes/cpu/convert_to_llvm.cpp passes/cpu/cpu_emitter.cpp passes/cpu/dialect.cpp
    passes/cpu/block_epilogue.cpp passes/cpu/lane_dot.cpp passes/cpu/register_tile.cpp passes/cpu/unpack.cpp
    passes/cpu/attention_moves.cpp passes/cpu/attention_tiles.cpp passes/cpu/block_attention.cpp
    passes/cpu/block_gradients.cpp passes/cpu/page_reader.cpp passes/cpu/ragged.cpp
    passes/cpu/block_streams.cpp passes/cpu/staged_rows.cpp passes/cpu/stream_tile.cpp passes/cpu/tile_steps.cpp
    passes/cpu/lower_lane_dots.cpp passes/cpu/lower_moves.cpp passes/cpu/outliner.cpp
    passes/simt/attach_schedules.cpp passes/simt/dialect.cpp passes/simt/distribute_grid.cpp passes/simt/lane_dot.cpp
    passes/simt/sliced.cpp passes/simt/staged.cpp passes/simt/subgroup_matrix.cpp passes/simt/workgroup.cpp
    passes/fill_form.cpp passes/filling.cpp passes/rope_form.cpp passes/cpu/block_fill.cpp passes/cpu/block_rope.cpp
    passes/cpu/page_writer.cpp passes/cpu/vector_moves.cpp
    passes/simt/bytes.cpp passes/simt/fill.cpp passes/simt/page_writer.cpp passes/simt/rope.cpp
    passes/cast_form.cpp passes/conversion.cpp passes/encode.cpp passes/cpu/block_cast.cpp passes/simt/cast.cpp
    passes/simt/arithmetic.cpp passes/simt/operand.cpp passes/simt/results.cpp passes/simt/unpack.cpp
    passes/attention_form.cpp passes/exponential.cpp
    passes/simt/attention/directory.cpp passes/simt/attention/forward.cpp passes/simt/attention/gradients.cpp
    passes/simt/attention/group.cpp passes/simt/attention/owned_tile.cpp passes/simt/attention/passes.cpp
    passes/simt/attention/products.cpp passes/simt/attention/source.cpp passes/simt/attention/sums.cpp
    passes/spirv/convert_to_spirv.cpp passes/spirv/simt_patterns.cpp)
nkjit_generate_dialect(nkjit_passes cpu passes/cpu/cpu dialect attrdef op)
nkjit_generate_dialect(nkjit_passes simt passes/simt/simt dialect enum attrdef typedef op)
target_link_libraries(nkjit_passes PUBLIC nkjit_dialect nkjit_schedule)
nkjit_use_mlir(nkjit_passes)

add_library(numkong_jit_compiler MODULE
    cpu_backend.cpp emit/image.cpp emit/machine_code.cpp emit/machine_text.cpp emit/spirv_text.cpp kernel_module.cpp
    pipeline.cpp plugin.cpp vulkan_backend.cpp)
target_link_libraries(numkong_jit_compiler PRIVATE nkjit_passes nkjit_templates)
nkjit_use_mlir(numkong_jit_compiler)
# The disk cache tells builds apart by this.
target_link_options(numkong_jit_compiler PRIVATE LINKER:--build-id=sha1)
# The precompiled header is built with no such definition.
set_target_properties(numkong_jit_compiler PROPERTIES DEFINE_SYMBOL "")

# The system's loader does not search the folder where Debian keeps libMLIR. The file is fit to be copied as it is.
set_target_properties(numkong_jit_compiler PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS numkong_jit_compiler LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT compiler)
