// The kernels that between them serve every shape at nearly full speed, which is what a bundle ships by default.
#pragma once

#include "ir/spec/key.hpp"

#include <vector>

namespace nkjit::spec {

/// The kernel for the same classes of rows and columns, at any depth.
constexpr Key at_any_depth(Key key) {
    key.depth = 0;
    return key;
}

/// A kernel of any depth for each class of few rows, if the verb has those, and last `generic` itself. Few rows wait
/// for memory, and without schedules of their own they take up to twice as long.
inline std::vector<Key> keys_for_any_shape(Key const &generic) {
    std::vector<Key> keys;
    bool const is_packed = record_of(generic.verb).form == Form::packed;
    if (is_packed || generic.verb == Verb::attention_packed)
        for (std::size_t index = 0; index != row_classes.size(); ++index) {
            if (row_classes[index].most == any_size.most) continue;
            Key &key = keys.emplace_back(generic);
            key.row_class = static_cast<std::uint8_t>(index);
            if (is_packed) key.column_class = column_classes.size() - 1;
        }
    keys.push_back(generic);
    return keys;
}

} // namespace nkjit::spec
