add_library(nkjit_templates STATIC
    attention.cpp cast.cpp fill.cpp kernel_builder.cpp pack.cpp product.cpp rope.cpp metrics.cpp tile_arithmetic.cpp)
target_link_libraries(nkjit_templates PUBLIC nkjit_dialect)
nkjit_use_mlir(nkjit_templates)
