// Prints the layouts that CUTLASS uses on real cards, as lines of `name = text`, for layouts.py to read.
#include <cute/tensor.hpp>

#include <cute/atom/copy_traits_sm100.hpp>
#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/copy_traits_sm90.hpp>
#include <cute/atom/mma_traits_sm100.hpp>
#include <cute/atom/mma_traits_sm120.hpp>
#include <cute/atom/mma_traits_sm89.hpp>

#include <cstdio>
#include <string>

namespace {

using namespace cute;

template <typename Value>
void show(std::string const &name, Value const &value) {
    std::printf("\n%s = ", name.c_str());
    print(value);
}

template <typename Operation>
void show_mma(std::string const &name) {
    using Traits = MMA_Traits<Operation>;
    show(name + " a", typename Traits::ALayout{});
    show(name + " b", typename Traits::BLayout{});
    show(name + " c", typename Traits::CLayout{});
    if constexpr (requires { typename Traits::SFALayout; }) {
        show(name + " scale a", typename Traits::SFALayout{});
        show(name + " scale b", typename Traits::SFBLayout{});
    }
}

template <typename Operation>
void show_copy(std::string const &name) {
    show(name + " from", typename Copy_Traits<Operation>::SrcLayout{});
    show(name + " to", typename Copy_Traits<Operation>::DstLayout{});
}

template <typename Operation>
void show_tensor_load(std::string const &name) {
    show_copy<Operation>(name);
    show(name + " cells", typename Copy_Traits<Operation>::ValID{});
}

// A tile of 128 rows of 128 bytes, and the descriptors of its first 32 bytes of depth.
template <typename Word, GMMA::Major major, typename Atom>
void show_tile(std::string const &name) {
    auto layout = tile_to_shape(Atom{}, Shape<_128, Int<128 / sizeof(Word)>>{});
    auto tile = make_tensor(make_smem_ptr(static_cast<Word *>(nullptr)), layout);
    auto step = local_tile(tile, Shape<_128, Int<32 / sizeof(Word)>>{}, make_coord(_0{}, _0{}));
    constexpr auto same_major = major == GMMA::Major::K ? UMMA::Major::K : UMMA::Major::MN;
    show(name, layout);
    show(name + " wgmma", GMMA::make_gmma_desc<major>(step).desc_);
    show(name + " tcgen05", UMMA::make_umma_desc<same_major>(step).desc_);
}

template <typename Word>
void show_tiles(std::string const &bits) {
    using enum GMMA::Major;
    show_tile<Word, K, GMMA::Layout_K_INTER_Atom<Word>>("tile k 16 " + bits);
    show_tile<Word, K, GMMA::Layout_K_SW32_Atom<Word>>("tile k 32 " + bits);
    show_tile<Word, K, GMMA::Layout_K_SW64_Atom<Word>>("tile k 64 " + bits);
    show_tile<Word, K, GMMA::Layout_K_SW128_Atom<Word>>("tile k 128 " + bits);
    show_tile<Word, MN, GMMA::Layout_MN_INTER_Atom<Word>>("tile mn 16 " + bits);
    show_tile<Word, MN, GMMA::Layout_MN_SW32_Atom<Word>>("tile mn 32 " + bits);
    show_tile<Word, MN, GMMA::Layout_MN_SW64_Atom<Word>>("tile mn 64 " + bits);
    show_tile<Word, MN, GMMA::Layout_MN_SW128_Atom<Word>>("tile mn 128 " + bits);
}

template <int m>
void show_tensor_memory(std::string const &name) {
    auto shape = Shape<Shape<Int<m>, _64>, _1, _1>{};
    show(name, UMMA::tmem_frg_1sm<float, std::uint32_t, UMMA::TmemAllocMode::NonInterleaved>::make(shape).layout());
}

template <int block, int blocks>
void show_scales(std::string const &name) {
    auto shape = Shape<Shape<_128, Shape<Int<block>, Int<blocks>>>, _1, _1>{};
    show(name, UMMA::tmem_sf_frg<std::uint8_t, block, 1, true>::make(shape).layout());
}

template <typename A, typename B, typename D, int m, UMMA::Major major = UMMA::Major::K>
void show_instruction(std::string const &name) {
    show(name, UMMA::make_instr_desc<A, B, D, m, 64, major, major>().desc_);
}

template <typename A, typename B, typename Scale>
void show_scaled_instruction(std::string const &name) {
    show(name, UMMA::make_instr_desc_block_scaled<A, B, float, Scale, 128, 64, UMMA::Major::K, UMMA::Major::K>().desc_);
}

} // namespace

int main() {
    using cutlass::float_e2m1_t, cutlass::float_ue4m3_t, cutlass::float_ue8m0_t;
    using Padded4 = cutlass::detail::float_e2m1_unpacksmem_t;
    using PaddedE2m3 = cutlass::detail::float_e2m3_unpacksmem_t;
    using PaddedE3m2 = cutlass::detail::float_e3m2_unpacksmem_t;

    // By shape and by the bits of an element.
    show_mma<SM80_8x8x4_F64F64F64F64_TN>("m8n8k4 64");
    show_mma<SM90_16x8x4_F64F64F64F64_TN>("m16n8k4 64");
    show_mma<SM90_16x8x8_F64F64F64F64_TN>("m16n8k8 64");
    show_mma<SM90_16x8x16_F64F64F64F64_TN>("m16n8k16 64");
    show_mma<SM80_16x8x4_F32TF32TF32F32_TN>("m16n8k4 32");
    show_mma<SM80_16x8x8_F32TF32TF32F32_TN>("m16n8k8 32");
    show_mma<SM80_16x8x8_F32F16F16F32_TN>("m16n8k8 16");
    show_mma<SM80_16x8x16_F32F16F16F32_TN>("m16n8k16 16");
    show_mma<SM80_8x8x16_S32S8S8S32_TN>("m8n8k16 8");
    show_mma<SM80_16x8x16_S32S8S8S32_TN>("m16n8k16 8");
    show_mma<SM120::BLOCKSCALED::SM120_16x8x32_TN_VS<float_e4m3_t, float_e4m3_t, float, float_ue8m0_t, 32>>(
        "m16n8k32 8");
    show_mma<SM80_8x8x32_S32S4S4S32_TN>("m8n8k32 4");
    show_mma<SM80_16x8x32_S32S4S4S32_TN>("m16n8k32 4");
    show_mma<SM120::BLOCKSCALED::SM120_16x8x64_TN_VS<float_e2m1_t, float_e2m1_t, float, float_ue8m0_t, 32>>(
        "m16n8k64 4");
    show_mma<SM80_8x8x128_S32U1U1S32_TN_XORPOPC>("m8n8k128 1");
    show_mma<SM80_16x8x128_S32U1U1S32_TN_XORPOPC>("m16n8k128 1");
    show_mma<SM80_16x8x256_S32U1U1S32_TN_XORPOPC>("m16n8k256 1");

    show_copy<SM75_U32x1_LDSM_N>("ldmatrix x1");
    show_copy<SM75_U32x2_LDSM_N>("ldmatrix x2");
    show_copy<SM75_U32x4_LDSM_N>("ldmatrix x4");
    show_copy<SM75_U16x2_LDSM_T>("ldmatrix x1.trans");
    show_copy<SM75_U16x4_LDSM_T>("ldmatrix x2.trans");
    show_copy<SM75_U16x8_LDSM_T>("ldmatrix x4.trans");

    show("wgmma c", GMMA::CLayout_64x64{});
    show("wgmma a 32", GMMA::ALayout_64x8{});
    show("wgmma a 16", GMMA::ALayout_64x16{});
    show("wgmma a 8", GMMA::ALayout_64x32{});
    show_tiles<std::uint8_t>("8");
    show_tiles<std::uint16_t>("16");

    show_tensor_load<SM100_TMEM_LOAD_32dp32b4x>("32x32b");
    show_tensor_load<SM100_TMEM_LOAD_16dp64b4x>("16x64b");
    show_tensor_load<SM100_TMEM_LOAD_16dp128b4x>("16x128b");
    show_tensor_load<SM100_TMEM_LOAD_16dp256b4x>("16x256b");
    show_tensor_load<SM100_TMEM_LOAD_16dp32b4x>("16x32bx2");
    show_tensor_memory<64>("accumulator 64");
    show_tensor_memory<128>("accumulator 128");
    show_scales<32, 1>("scales 1");
    show_scales<32, 2>("scales 2");
    show_scales<16, 4>("scales 4");

    show_instruction<half_t, half_t, half_t, 128>("f16.f16.f16 128 k");
    show_instruction<half_t, half_t, float, 64>("f32.f16.f16 64 k");
    show_instruction<bfloat16_t, bfloat16_t, float, 128>("f32.bf16.bf16 128 k");
    show_instruction<bfloat16_t, bfloat16_t, float, 128, UMMA::Major::MN>("f32.bf16.bf16 128 mn");
    show_instruction<tfloat32_t, tfloat32_t, float, 128>("f32.tf32.tf32 128 k");
    show_instruction<float_e4m3_t, float_e5m2_t, float, 128>("f32.e4m3.e5m2 128 k");
    show_instruction<PaddedE2m3, PaddedE3m2, float, 128>("f32.e2m3.e3m2 128 k");
    show_instruction<std::int8_t, std::uint8_t, std::int32_t, 128>("s32.s8.u8 128 k");
    show_instruction<std::int8_t, std::uint8_t, std::int32_t, 128, UMMA::Major::MN>("s32.s8.u8 128 mn");
    show_scaled_instruction<float_e4m3_t, Padded4, float_ue8m0_t>("f32.e4m3.e2m1 ue8m0");
    show_scaled_instruction<float_e2m1_t, float_e2m1_t, float_ue8m0_t>("f32.e2m1.e2m1 ue8m0");
    show_scaled_instruction<float_e2m1_t, float_e2m1_t, float_ue4m3_t>("f32.e2m1.e2m1 ue4m3");
}
