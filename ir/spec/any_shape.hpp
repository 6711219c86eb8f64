// The kernels that between them serve every shape at nearly full speed, which is what a bundle ships by default.
#pragma once

#include "ir/spec/key.hpp"

#include <vector>

namespace nkjit::spec {

/// The kernel for the same class of rows, with any columns and depth.
constexpr Key by_rows_alone(Key const &key) {
    Key general = key.generic();
    general.row_class = key.row_class;
    return general;
}

/// A kernel for each class of few rows, if the verb has those, and last `generic` itself. Without schedules of their
/// own, few rows take up to twice as long, and on a GPU are summed in another order.
inline std::vector<Key> keys_for_any_shape(Key const &generic) {
    std::vector<Key> keys;
    if (record_of(generic.verb).form == Form::packed || generic.verb == Verb::attention_packed)
        for (SizeClass const &rows : row_classes)
            if (rows.most != any_size.most) keys.emplace_back(generic).row_class = class_index(row_classes, rows.least);
    keys.push_back(generic);
    return keys;
}

} // namespace nkjit::spec
