add_library(nkjit_dialect STATIC tile.cpp verifiers.cpp)
nkjit_generate_dialect(nkjit_dialect tile tile dialect enum typedef op)
nkjit_use_mlir(nkjit_dialect)
