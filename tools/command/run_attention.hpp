// `numkong-jit run attention`: attention and its gradients, over queries, keys and values in files.
#pragma once

#include "tools/command/tensor_run.hpp"

namespace nkjit::command {

/// As typed. What was left out is empty.
struct AttentionOptions {
    std::string queries, keys, values;
    TensorOptions tensors;
    std::string query_dtype;
    std::optional<double> scale;
    BandOptions band;
    std::string key_offsets, key_lengths;
    std::string log_sum_exp;
    std::string output_gradient, query_gradient, key_gradient, value_gradient;
};

void run_attention(AttentionOptions const &options);

} // namespace nkjit::command
