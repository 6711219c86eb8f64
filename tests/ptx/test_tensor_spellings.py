"""Which matrix and asynchronous instructions load, and that the others are refused by name."""

import subprocess

import pytest
from matrices import assert_reports, module, vector
from stand_in import HERE, Gpu, ptxas_errors

D, A, B = vector("d", 4), vector("a", 4), vector("b", 2)
MMA, WGMMA = "mma.sync.aligned", "wgmma.mma_async.sync.aligned"
TCGEN05 = "[%r0], %w0, %w1, %r1, %p0"
SCALED = "[%r0], %w0, %w1, %r1, [%r2], [%r3], %p0"


def check_refusal(target, statement, why, assembles):
    text = module(target, f"{statement};")
    assert (not ptxas_errors(text)) == assembles, ptxas_errors(text)
    pattern = rf"line \d+: {statement.split()[0]}: .*{why}"
    assert_reports(pattern, Gpu(target.rstrip("af")).load, text, assemble=False)


@pytest.mark.parametrize(
    ("target", "statement", "why"),
    [
        ("sm_75", f"{MMA}.m16n8k16.row.col.f32.f16.f16.f32 {D}, {A}, {B}, {D}", "sm_80"),
        ("sm_86", f"{MMA}.m16n8k32.row.col.f32.e4m3.e4m3.f32 {D}, {A}, {B}, {D}", "sm_89"),
        ("sm_100a", f"{MMA}.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32 {D}, {A}, {B}, {D}", "sm_120a"),
        ("sm_120", f"{MMA}.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32 {D}, {A}, {B}, {D}", "sm_120a"),
        ("sm_80", f"{MMA}.m16n8k16.col.row.f32.f16.f16.f32 {D}, {A}, {B}, {D}", "row.col"),
        ("sm_80", f"{MMA}.m16n8k16.row.col.f32.f16.bf16.f32 {D}, {A}, {B}, {D}", "two types"),
        ("sm_80", f"{MMA}.m16n8k32.row.col.f32.f16.f16.f32 {D}, {A}, {B}, {D}", "shape"),
        ("sm_80", f"{MMA}.m16n8k16.row.col.f32.f16.f16.f32 {D}, {B}, {B}, {D}", "4 elements"),
        ("sm_89", "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r0], {%a0}", "sm_90"),
        ("sm_75", "cp.async.wait_all", "sm_80"),
        ("sm_80", "cp.async.cg.shared.global [%r0], [%w0], 8", "8 bytes"),
        ("sm_89", "cp.async.bulk.commit_group", "sm_90"),
        ("sm_89", "mbarrier.try_wait.parity.shared.b64 %p0, [%r0], 0", "sm_90"),
        ("sm_90", "mbarrier.arrive.shared::cluster.b64 %w0, [%r0]", "no state"),
        ("sm_89", "fence.proxy.async", "sm_90"),
        ("sm_89", "elect.sync _|%p0, -1", "sm_90"),
        ("sm_90", "setmaxnreg.dec.sync.aligned.u32 40", "sm_90a"),
        ("sm_90", "wgmma.fence.sync.aligned", "sm_90a"),
        ("sm_100a", "wgmma.fence.sync.aligned", "sm_90a"),
        ("sm_90a", f"{WGMMA}.m64n8k32.f32.f16.f16 {D}, %w0, %w1, 1, 1, 1, 0, 0", "shape"),
        ("sm_90a", f"{WGMMA}.m64n8k32.f32.e4m3.e4m3 {D}, %w0, %w1, 1, 1, 1, 0, 1", "too many operands"),
        ("sm_90a", "tcgen05.fence::after_thread_sync", "sm_100a"),
        ("sm_120a", "tcgen05.fence::after_thread_sync", "sm_100a"),
        ("sm_100f", f"tcgen05.mma.cta_group::1.kind::mxf4.block_scale.scale_vec::2X {SCALED}", "sm_100a"),
        ("sm_103a", f"tcgen05.mma.cta_group::1.kind::i8 {TCGEN05}", "sm_100a"),
    ],
)
def test_what_ptxas_refuses(target, statement, why):
    check_refusal(target, statement, why, assembles=False)


@pytest.mark.parametrize(
    ("target", "statement"),
    [
        ("sm_80", f"mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {D}, {B}, {B}, {D}, %r0, 0"),
        ("sm_90", "cp.async.bulk.prefetch.L2.global [%w0], 16"),
        ("sm_90", "mbarrier.arrive.relaxed.cta.shared.b64 _, [%r0]"),
        ("sm_100a", f"tcgen05.mma.cta_group::2.kind::f16 {TCGEN05}"),
        ("sm_100a", f"tcgen05.mma.cta_group::1.kind::f16 {TCGEN05}, 3"),
        ("sm_100a", "tcgen05.ld.sync.aligned.32x32b.x1.pack::16b.b32 {%r0}, [%r1]"),
    ],
)
def test_what_is_not_modelled(target, statement):
    check_refusal(target, statement, "not modelled", assembles=True)


@pytest.mark.parametrize("target", ["sm_89", "sm_90a", "sm_100a", "sm_120a"])
def test_what_llvm_writes_loads(target):
    head, *kernels = (HERE / "kernels/tensor_intrinsics.ll").read_text().split("define ")
    source = f"{head}define {next(kernel for kernel in kernels if f'@{target}(' in kernel)}"
    command = ["llc-22", f"-mcpu={target}", "-mattr=+ptx88"]
    text = subprocess.run(command, input=source, check=True, stdout=subprocess.PIPE, text=True).stdout
    Gpu(target.rstrip("a")).load(text)
