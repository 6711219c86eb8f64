// Attention in C++20: packs and caches of keys and values, both passes, RoPE, and the tensors that they take.
#pragma once

#include "numkong/cpp/attention_passes.hpp"
#include "numkong/cpp/jit.hpp"
#include "numkong/cpp/kv_cache.hpp"
#include "numkong/cpp/rope.hpp"
