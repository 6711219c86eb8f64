"""The SPIR-V of every kernel on a table of described devices. None of them needs to be present."""

import itertools

import pytest
from driver import OPERANDS, refuse, succeed
from formats import DTYPES, metrics_of
from spirv import Module, tool, words_after_header


def matrices(types, *shapes):
    return [f"matrix={pair}:{shape}" for pair in types for shape in shapes]


def limits(workgroup_bytes, invocations, subgroup):
    return [f"workgroup_bytes={workgroup_bytes}", f"invocations={invocations}", f"subgroup={subgroup}"]


FEATURES = ["f64", "f16", "dot4", "subnormals", "specials"]
HALVES, BYTES = ["f16:f32", "bf16:f32"], ["i8:i32", "u8:u32"]
LEAST = limits(16384, 128, 0)
LAVAPIPE = [*limits(32768, 256, 8), "f64", "dot4", "specials"]
NVIDIA = [
    *limits(49152, 1024, 32),
    *matrices(HALVES, "16x16x16", "16x8x16", "16x8x8"),
    *matrices(BYTES, "16x16x32", "16x8x32"),
]
DEVICES = {
    "least": LEAST,
    "least with every feature": [*LEAST, *FEATURES],
    **{f"least with {feature}": [*LEAST, feature] for feature in FEATURES},
    "lavapipe 22": LAVAPIPE,
    "lavapipe 26": [*LAVAPIPE, *matrices(["f16:f32", *BYTES], "8x8x8")],
    "like NVIDIA": [*NVIDIA, *FEATURES],
    "like NVIDIA with no feature": NVIDIA,
    "like AMD": [*limits(65536, 1024, 64), *FEATURES, *matrices(["f16:f32", *BYTES], "16x16x16")],
    "like Intel": [*limits(65536, 1024, 16), *FEATURES, *matrices(HALVES, "8x16x16"), *matrices(BYTES, "8x16x32")],
}

LARGE = "512x512x512"
SHAPES = {
    "dots_pack": [None],
    "dots_symmetric": [None, LARGE, "77x77x131"],
    "dots_packed": [None, LARGE, "1x4096x4096", "1x7x33", "5x300x771", "16x300x64", "16x7x1", "99x20x257", "99x99x771"],
}

# The capabilities that each item of a description allows, by how the item starts. Every device must have the first.
ALLOWED = {
    "": {"Shader", "Int64", "PhysicalStorageBufferAddresses", "StorageBuffer8BitAccess"},
    "f64": {"Float64"},
    "f16": {"Float16", "DenormPreserve"},
    "dot4": {"DotProduct", "DotProductInput4x8BitPacked"},
    "subnormals": {"DenormPreserve"},
    "specials": {"SignedZeroInfNanPreserve"},
    "matrix=": {"CooperativeMatrix", "VulkanMemoryModel", "GroupNonUniform"},
    "matrix=f16": {"Float16"},
    "matrix=bf16": {"BFloat16Type", "BFloat16CooperativeMatrix"},
    "matrix=i8": {"Int8"},
    "matrix=u8": {"Int8"},
}


def cases():
    """Every large product, and enough of the rest to meet each kernel and each device, are in the default tests."""
    kernels = [(verb, shape) for verb, shapes in SHAPES.items() for shape in shapes]
    axes = map(enumerate, (DEVICES, OPERANDS, kernels))
    for (first, device), (second, dtype), (third, (verb, shape)) in itertools.product(*axes):
        sampled = (first + second + third) % len(kernels) == 0 or (verb, shape) == ("dots_packed", LARGE)
        yield pytest.param(device, dtype, verb, shape, marks=() if sampled else pytest.mark.full)


def wider_cases():
    """Each verb of each dtype on four devices, with shapes in turn. The default tests have two kernels of a dtype."""
    devices = ["least with f64", "lavapipe 26", "like NVIDIA", "like Intel"]
    shapes = [None, LARGE, "1x4096x4096", "5x300x800", "16x20x96", "99x99x65536"]
    for first, dtype in enumerate(DTYPES):
        verbs = ["dots_pack", *(f"{metric}_{form}" for metric in metrics_of(dtype) for form in ("packed", "symmetric"))]
        for index, (device, verb) in enumerate(itertools.product(devices, verbs)):
            shape = None if verb == "dots_pack" else shapes[(first + index) % len(shapes)]
            if shape and verb.endswith("symmetric"):
                shape = shape.split("x")[1] + shape[shape.index("x") :]
            sampled = (index - 5 * first) % 28 in (0, 11)
            yield pytest.param(device, dtype, verb, shape, marks=() if sampled else pytest.mark.full)


def check_limits(module, items):
    stated = dict(item.split("=") for item in items if "=" in item)
    assert module.workgroup_bytes() <= int(stated["workgroup_bytes"])
    assert module.invocations() <= int(stated["invocations"])
    if module.matrix_units():
        assert module.invocations() % int(stated["subgroup"]) == 0


def check_features(module, items):
    allowed = [names for start, names in ALLOWED.items() if any(item.startswith(start) for item in items)]
    assert module.capabilities() <= set().union(*allowed)
    assert {f"matrix={unit}" for unit in module.matrix_units()} <= set(items)
    for (bits,) in module.modes("DenormPreserve"):
        assert {16: "f16", 32: "subnormals"}[bits] in items


def check_instructions(module, items, dtype, large):
    as_matrix = {"i4": "i8", "u4": "u8", "e2m1": "i8", "e2m3": "i8", "e3m2": "f16", "e4m3": "f16", "e5m2": "f16"}
    if large and any(item.startswith(f"matrix={as_matrix.get(dtype, dtype)}:") for item in items):
        assert module.matrix_units()
    if (
        dtype in ("i8", "u8", "i4", "u4", "e2m1", "e2m3", "nvfp4", "mxfp4")
        and "dot4" in items
        and not module.matrix_units()
    ):
        assert any(module.operands(opcode + suffix) for opcode in ("OpSDot", "OpUDot") for suffix in ("", "KHR"))


@pytest.mark.parametrize(("device", "dtype", "verb", "shape"), [*cases(), *wider_cases()])
def test_module_suits_its_device(device, dtype, verb, shape):
    items = DEVICES[device]
    emit = ["emit", verb, "--dtype", dtype, "--target", "vulkan", "--device", ",".join(items)]
    emit += ["--shape", shape] if shape else []
    if dtype == "f32" and "f64" not in items:
        assert "f64" in refuse(*emit)
        return

    succeed(*emit, "--stage", "object", "-o", "kernel.spv")
    module = Module("kernel.spv")
    check_limits(module, items)
    check_features(module, items)
    if verb != "dots_pack":
        check_instructions(module, items, dtype, large=shape == LARGE)

    succeed(*emit, "--stage", "asm", "-o", "kernel.spvasm")
    tool("spirv-as", "--preserve-numeric-ids", "--target-env", "spv1.5", "kernel.spvasm", "-o", "again.spv")
    assert words_after_header("again.spv") == words_after_header("kernel.spv")


def attention_cases():
    """Each schedule of each dtype, with depths and devices in turn. The default tests have one kernel in five."""
    scaled = ["nvfp4", "mxfp4", "mxfp6e2m3", "mxfp6e3m2", "mxfp8e4m3", "mxfp8e5m2"]
    kernels = [
        *itertools.product(["attention_packed"], ["1x99", "99x99"], ["bf16", *scaled, "f16", "e4m3", "i8"]),
        *itertools.product(["attention_packed_gradients"], ["99x99"], ["bf16", *scaled]),
    ]
    for index, (verb, counts, dtype) in enumerate(kernels):
        depth = [96 if dtype in scaled else 37, 128, 2048, None][index % 4]
        device = ["least", "like NVIDIA", "lavapipe 26"][index % 3]
        yield pytest.param(
            device, dtype, verb, depth and f"{counts}x{depth}", marks=pytest.mark.full if index % 5 else ()
        )


@pytest.mark.parametrize(("device", "dtype", "verb", "shape"), [*attention_cases()])
def test_attention_suits_its_device(device, dtype, verb, shape):
    items = DEVICES[device]
    emit = ["emit", verb, "--dtype", dtype, "--target", "vulkan", "--device", ",".join(items)]
    succeed(*emit, *(["--shape", shape] if shape else []), "--stage", "object", "-o", "kernel.spv")
    module = Module("kernel.spv")
    check_limits(module, items)
    check_features(module, items)
