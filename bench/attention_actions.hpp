// The actions of the timing library that attention has. bench/native.py says what each takes and gives.
#pragma once

#include "bench/match.hpp"

namespace nkjit::bench {

json enter_attention(json const &request);
json enter_bundled_attention(json const &request);
json enter_attention_limit(json const &request);
json check_attention(json const &request);
json enter_attention_compiles(json const &request);

} // namespace nkjit::bench
