# Records and schedules are plain C++, and build in a moment.
add_library(nkjit_schedule STATIC
    schedule/cpu_explain.cpp schedule/cpu_forms.cpp schedule/cpu_schedule.cpp schedule/cpu_scratch.cpp
    schedule/register_pipeline.cpp targets/register_matrix.cpp
    schedule/tensor_attention.cpp schedule/tensor_attention_explain.cpp
    schedule/async_pipeline.cpp schedule/cpu_attention.cpp
    schedule/gpu_decode.cpp schedule/gpu_streamed.cpp schedule/staged_matrix.cpp
    schedule/matrix_attention.cpp
    schedule/gpu_attention.cpp schedule/gpu_attention_explain.cpp schedule/gpu_explain.cpp
    schedule/gpu_pipeline.cpp schedule/gpu_schedule.cpp targets/cpu_target.cpp targets/gpu_target.cpp)
target_link_libraries(nkjit_schedule PUBLIC nkjit_spec)

add_library(nkjit_passes STATIC
    passes/arguments.cpp passes/band.cpp passes/block_scales.cpp passes/compensated.cpp
    passes/convert_to_llvm.cpp passes/decode.cpp passes/emitter.cpp passes/epilogue.cpp passes/grid_form.cpp
    passes/cpu/attach_schedules.cpp passes/cpu/block_grids.cpp passes/cpu/block_pack.cpp passes/cpu/block_product.cpp
    passes/cpu/blocking.cpp passes/cpu/cpu_emitter.cpp passes/cpu/dialect.cpp
    passes/cpu/block_epilogue.cpp passes/cpu/lane_dot.cpp passes/cpu/register_tile.cpp passes/cpu/unpack.cpp
    passes/cpu/attention_moves.cpp passes/cpu/attention_tiles.cpp passes/cpu/block_attention.cpp
    passes/cpu/block_gradients.cpp passes/cpu/page_reader.cpp passes/cpu/ragged.cpp
    passes/cpu/block_streams.cpp passes/cpu/staged_rows.cpp passes/cpu/stream_tile.cpp passes/cpu/tile_steps.cpp
    passes/cpu/lower_lane_dots.cpp passes/cpu/lower_moves.cpp passes/cpu/outliner.cpp passes/cpu/scalable_dot.cpp
    passes/cpu/lower_matrix_units.cpp passes/cpu/peak.cpp passes/cpu/tile_unit.cpp
    passes/simt/attach_schedules.cpp passes/simt/dialect.cpp passes/simt/distribute_grid.cpp passes/simt/lane_dot.cpp
    passes/simt/sliced.cpp passes/simt/staged.cpp passes/simt/subgroup_matrix.cpp passes/simt/workgroup.cpp
    passes/nvvm/mma.cpp passes/simt/fragments.cpp passes/simt/held_sums.cpp passes/simt/chunk_copies.cpp
    passes/nvvm/nibbles.cpp passes/simt/chunk_scales.cpp passes/simt/line_products.cpp passes/simt/register_matrix.cpp
    passes/simt/copied_chunks.cpp passes/simt/relayed_chunks.cpp passes/simt/chunk_relay.cpp passes/simt/recode.cpp
    passes/simt/biased_bytes.cpp
    passes/fill_form.cpp passes/filling.cpp passes/rope_form.cpp passes/cpu/block_fill.cpp passes/cpu/block_rope.cpp
    passes/cpu/by_lane.cpp passes/cpu/page_writer.cpp passes/cpu/vector_moves.cpp
    passes/cpu/lower_outer_products.cpp passes/cpu/outer_mma.cpp passes/cpu/outer_sme.cpp
    passes/simt/bytes.cpp passes/simt/fill.cpp passes/simt/page_writer.cpp passes/simt/rope.cpp
    passes/cast_form.cpp passes/conversion.cpp passes/encode.cpp passes/cpu/block_cast.cpp passes/simt/cast.cpp
    passes/simt/folded_scales.cpp passes/simt/attention/matrix_products.cpp
    passes/simt/arithmetic.cpp passes/simt/operand.cpp passes/simt/results.cpp passes/simt/unpack.cpp
    passes/simt/attention/tensor/feed.cpp passes/simt/attention/tensor/page_feed.cpp
    passes/simt/attention/tensor/row_feed.cpp passes/simt/attention/tensor/pairs.cpp
    passes/simt/attention/tensor/team.cpp passes/simt/attention/tensor/multiplier.cpp
    passes/simt/attention/tensor/softmax.cpp passes/simt/attention/tensor/result.cpp
    passes/simt/attention/tensor/forward.cpp passes/simt/attention/tensor/forward_with_producers.cpp
    passes/simt/attention/tensor/gradients.cpp passes/simt/attention/tensor/reader.cpp
    passes/simt/attention/tensor/stream.cpp passes/rocdl/transposed_read.cpp passes/rocdl/hints.cpp
    passes/simt/halves.cpp passes/simt/register_ops.cpp passes/simt/streamed.cpp
    passes/simt/attention/decode.cpp passes/simt/attention/page_stream.cpp passes/simt/attention/parts.cpp
    passes/simt/attention/softmax.cpp
    passes/attention_form.cpp passes/exponential.cpp
    passes/leaders.cpp passes/cpu/block_search.cpp passes/simt/search.cpp
    passes/cpu/mixed_codes.cpp passes/cpu/word_floats.cpp
    passes/cells.cpp passes/combiner.cpp passes/elementary.cpp passes/elementwise.cpp passes/real.cpp
    passes/sweep_form.cpp
    passes/cpu/block_sweep.cpp passes/cpu/block_transposition.cpp passes/simt/sweep.cpp
    passes/simt/attention/directory.cpp passes/simt/attention/forward.cpp passes/simt/attention/gradients.cpp
    passes/simt/attention/group.cpp passes/simt/attention/owned_tile.cpp passes/simt/attention/passes.cpp
    passes/simt/attention/products.cpp passes/simt/attention/source.cpp passes/simt/attention/sums.cpp
    passes/llvm_gpu/calls.cpp passes/llvm_gpu/kernel.cpp passes/llvm_gpu/speller.cpp targets/amd_processor.cpp
    passes/rocdl/calls.cpp passes/rocdl/convert_to_rocdl.cpp passes/rocdl/matrix.cpp passes/rocdl/speller.cpp
    passes/rocdl/bit_counts.cpp passes/rocdl/offsets.cpp
    passes/nvvm/calls.cpp passes/nvvm/convert_to_nvvm.cpp passes/nvvm/speller.cpp
    passes/nvvm/ring.cpp passes/nvvm/roles.cpp passes/nvvm/shared_matrix.cpp passes/nvvm/wgmma.cpp
    passes/nvvm/async_matrix.cpp passes/nvvm/scale_carrier.cpp passes/nvvm/stage_reader.cpp passes/nvvm/stages.cpp
    passes/nvvm/async_product.cpp passes/nvvm/tcgen05.cpp passes/nvvm/tensor_memory.cpp
    passes/simt/parameters.cpp passes/spirv/convert_to_spirv.cpp passes/spirv/simt_patterns.cpp)
nkjit_generate_dialect(nkjit_passes cpu passes/cpu/cpu dialect attrdef op)
nkjit_generate_dialect(nkjit_passes simt passes/simt/simt dialect enum attrdef typedef op)
target_link_libraries(nkjit_passes PUBLIC nkjit_dialect nkjit_schedule)
nkjit_use_mlir(nkjit_passes)

add_library(nkjit_source STATIC
    emit/source/body.cpp emit/source/c_family.cpp emit/source/cuda.cpp emit/source/expressions.cpp
    emit/source/hip.cpp
    emit/source/folding.cpp emit/source/language.cpp emit/source/names.cpp emit/source/print.cpp
    emit/source/msl.cpp emit/source/msl_tensors.cpp emit/source/simplify.cpp)
target_link_libraries(nkjit_source PUBLIC nkjit_passes)
nkjit_use_mlir(nkjit_source)

add_library(nkjit_linker STATIC emit/linker.cpp)
target_include_directories(nkjit_linker SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS} PRIVATE ${LLD_INCLUDE_DIRS})
target_link_libraries(nkjit_linker PUBLIC LLVM nkjit_spec PRIVATE lldELF)
# The source says why lld must not reach these.
foreach(symbol _ZN4llvm12MemoryBuffer7getFileERKNS_5TwineEbbbSt8optionalINS_5AlignEE
        _ZN4llvm12MemoryBuffer7getFileERKNS_5TwineEbbbNSt3__18optionalINS_5AlignEEE
        _ZN4llvm16FileOutputBuffer6createENS_9StringRefEmj _ZN4llvm2cl25ResetAllOptionOccurrencesEv
        _ZN4llvm13llvm_shutdownEv _ZN4llvm3sys7Process4ExitEib)
    target_link_options(nkjit_linker INTERFACE $<$<NOT:$<PLATFORM_ID:Darwin>>:LINKER:--wrap=${symbol}>)
endforeach()

add_library(numkong_jit_compiler MODULE
    emit/code_object.cpp emit/code_passes.cpp emit/wasm_object.cpp emit/wasm_selection.cpp emit/whole_vectors.cpp
    cpu_backend.cpp emit/image.cpp emit/machine_code.cpp emit/machine_text.cpp emit/spirv_text.cpp kernel_module.cpp
    amd_backend.cpp
    cuda_backend.cpp gpu_backend.cpp pipeline.cpp plugin.cpp vulkan_backend.cpp
    metal_backend.cpp)
target_link_libraries(numkong_jit_compiler PRIVATE nkjit_passes nkjit_source nkjit_templates nkjit_linker)
nkjit_use_mlir(numkong_jit_compiler)
# The disk cache tells builds apart by their ids. lld stays private, and what we never call of it stays out.
if(APPLE) # Its linker always writes an id.
    target_link_options(numkong_jit_compiler PRIVATE LINKER:-exported_symbol,_nk_jit_compiler_serve,-dead_strip)
    set_target_properties(numkong_jit_compiler PROPERTIES SUFFIX .dylib)
else()
    target_link_options(numkong_jit_compiler PRIVATE LINKER:--build-id=sha1 LINKER:--exclude-libs=ALL,--gc-sections)
endif()
# The precompiled header is built with no such definition.
set_target_properties(numkong_jit_compiler PROPERTIES DEFINE_SYMBOL "")

# The system's loader does not search the folder where Debian keeps libMLIR. The file is fit to be copied as it is.
set_target_properties(numkong_jit_compiler PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS numkong_jit_compiler LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT compiler)
