#include "runtime/gpu_operands.hpp"

#include "ir/spec/family.hpp"

namespace nkjit::gpu {
namespace {

void translate_scales(Stream &stream, std::string const &owner, spec::Dtype const &dtype, std::uint64_t depth,
                      spec::OperandWords &words) {
    std::string const scales = owner + "->scales", tensor_scale = owner + "->tensor_scale";
    std::uint64_t const count = (words.rows - 1) * (words.stride / dtype.bytes(dtype.block)) + depth / dtype.block;
    words.scales = stream.device_address({scales.c_str(), words.scales, count});
    if (!words.tensor_scale) return;
    require_multiple(tensor_scale.c_str(), in_hex(words.tensor_scale), words.tensor_scale, sizeof(nk_f32_t));
    words.tensor_scale = stream.device_address({tensor_scale.c_str(), words.tensor_scale, sizeof(nk_f32_t)});
}

} // namespace

void require_dtypes(Stream const &stream, spec::Key const &key) {
    spec::Dtype const &from = *spec::dtype_with_code(key.a_dtype), &to = *spec::dtype_with_code(key.b_dtype);
    DeviceInfo const &device = stream.info();
    spec::Family const family = spec::family_of(key.verb);
    if (family == spec::Family::products && !device.features.serves(to))
        refuse(nk_missing_kernel_k, "the call is for ", to.name,
               key.sum_dtype == to.sum->code ? ", which is summed in " : ", whose pack has norms in ", to.sum->name,
               ", but ", device.name.c_str(), " has no ", to.sum->name);
    if (family == spec::Family::casts && (from == spec::f64 || to == spec::f64) &&
        !device.features.has(spec::gpu_feature::f64))
        refuse(nk_missing_kernel_k, "the call casts ", from.name, " to ", to.name, ", but ", device.name.c_str(),
               " has no f64");
}

void require_multiple(char const *name, Piece const &shown, std::uint64_t value, std::uint64_t unit) {
    if (value % unit != 0)
        refuse(nk_misaligned_k, name, " is ", shown, ", but on a GPU must be a multiple of ", unit, " bytes");
}

void translate(Stream &stream, Region region, spec::OperandWords &words) {
    words.address += stream.device_address(region) - region.pointer;
}

void translate_rows(Stream &stream, OperandNames names, spec::Dtype const &dtype, std::uint64_t depth,
                    spec::OperandWords &words) {
    if (depth == 0) return;
    std::string const codes = std::string(names.pointer) + (dtype.block ? "->elements" : "");
    require_multiple(codes.c_str(), in_hex(words.address), words.address, spec::gpu_piece_bytes);
    if (words.rows > 1) require_multiple(names.stride, words.stride, words.stride, spec::gpu_piece_bytes);
    translate(stream, {codes.c_str(), words.address, (words.rows - 1) * words.stride + dtype.bytes(depth)}, words);
    if (dtype.block) translate_scales(stream, names.pointer, dtype, depth, words);
}

} // namespace nkjit::gpu
