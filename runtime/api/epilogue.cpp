// The entry points of an epilogue's handle in numkong/jit.h.
#include "runtime/fused/verbs.hpp"
#include "runtime/tensor/call.hpp"

using namespace nkjit;

nk_status_t nk_jit_epilogue_create(char const *expression, char const *const *names, nk_size_t column_vector_count,
                                   nk_size_t row_vector_count, nk_jit_epilogue_t **epilogue) {
    if (epilogue) *epilogue = nullptr;
    return tensor::guarded([&] {
        nk_jit_epilogue_t *&handle = tensor::pointee("epilogue", epilogue);
        if (std::max(column_vector_count, row_vector_count) > spec::most_epilogue_vectors)
            gpu::refuse(nk_unexpected_dimensions_k, "an epilogue has at most ",
                        std::uint64_t{spec::most_epilogue_vectors}, " vectors, not ",
                        std::uint64_t{column_vector_count}, " and ", std::uint64_t{row_vector_count});
        std::vector<std::string> listed;
        while (listed.size() != column_vector_count + row_vector_count)
            listed.emplace_back(&tensor::pointee("a vector's name", (&tensor::pointee("names", names))[listed.size()]));
        handle = new nk_jit_epilogue_t{
            fused::Epilogue::read(&tensor::pointee("expression", expression), std::move(listed), column_vector_count)};
    });
}

nk_status_t nk_jit_epilogue_free(nk_jit_epilogue_t *epilogue) {
    delete epilogue;
    return nk_success_k;
}
