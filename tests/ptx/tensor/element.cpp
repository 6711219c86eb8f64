#include "tensor/element.hpp"

#include <map>
#include <stdexcept>

namespace ptx {

Element element_named(std::string_view name) {
    namespace e = elements;
    for (Element const &element : {e::f64, e::f32, e::tf32, e::f16, e::bf16, e::e5m2, e::e4m3, e::e3m2, e::e2m3,
                                   e::e2m1, e::s32, e::s8, e::u8, e::s4, e::u4, e::b1})
        if (element.name == name) return element;
    throw std::logic_error("a decoder accepts a type that is no element");
}

float const *Element::table() const {
    static auto const tables = [] {
        namespace e = elements;
        std::map<std::string_view, std::vector<float>> made;
        for (Element const &element : {e::f16, e::bf16, e::e5m2, e::e4m3, e::e3m2, e::e2m3, e::e2m1})
            for (u32 pattern = 0; pattern < 1U << element.bits; ++pattern)
                made[element.name].push_back(static_cast<float>(element.value(pattern)));
        return made;
    }();
    auto const found = tables.find(name);
    return found == tables.end() ? nullptr : found->second.data();
}

void spread_elements(std::byte const *packed, int bits, int shift, u8 *bytes) {
    for (int i = 0; i < 16; ++i) {
        int const first = i * bits, last = first + bits - 1;
        u32 const pair = static_cast<u32>(packed[first / 8]) | static_cast<u32>(packed[last / 8]) << 8;
        bytes[i] = static_cast<u8>((pair >> first % 8 & ((1U << bits) - 1)) << shift);
    }
}

} // namespace ptx
