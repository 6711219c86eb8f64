// Each column in turn is the only one that is not NaN. It counts the searches that find it.
#include <numkong/jit.h>
#include <numkong/numkong.h>

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
    constexpr nk_size_t columns = 64;
    nk_size_t bytes = 0;
    if (nk_dots_pack_size_f32_best(columns, 1, nk_cap_any_k, &bytes) != nk_success_k) return 1;
    std::vector<char> pack(bytes);

    int found = 0;
    for (nk_size_t column = 0; column != columns; ++column) {
        std::vector<nk_f32_t> b(columns, NAN);
        b[column] = 2;
        if (nk_dots_pack_f32_best(b.data(), columns, 1, sizeof(nk_f32_t), pack.data(), 0, columns, nk_cap_any_k,
                                  nullptr) != nk_success_k)
            return 1;
        for (nk_kernel_kind_t const kind : {nk_kernel_dots_packed_k, nk_kernel_euclideans_packed_k})
            for (nk_dtype_t const sum : {nk_f32_k, nk_f64_k}) {
                nk_jit_formula_t formula{};
                formula.kind = kind;
                formula.dtype = nk_f32_k;
                formula.sum_dtype = sum;
                nk_f32_t const a = 1;
                nk_i64_t index = -1;
                nk_f64_t value = 0;
                if (nk_jit_top_k(&formula, &a, pack.data(), 1, columns, 1, sizeof a, 0, columns, nullptr, 1, &index,
                                 &value, nullptr, 0, nk_cap_any_k, nullptr) != nk_success_k)
                    return 1;
                found += index == static_cast<nk_i64_t>(column) ? 1 : 0;
            }
    }
    std::printf("%d\n", found);
}
