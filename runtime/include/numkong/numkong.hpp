// The whole C++20 interface, in ashvardanian::numkong. It is header-only, over the C one, and throws nothing.
#pragma once

#include "numkong/attention.hpp"
#include "numkong/cpp/bound_product.hpp"
#include "numkong/cpp/products.hpp"
#include "numkong/cpp/search.hpp"
#include "numkong/numkong.h"
