"""cp.async.bulk.tensor, and the driver's call that makes its maps."""

import numpy as np
import pytest
from layouts import Tile
from matrices import assert_reports, fill_shared, module, planted, wait_for
from stand_in import Gpu, pointer_to

BOX_ROWS, UINT16 = 16, 1
COPY = "cp.async.bulk.tensor.3d"


def encode_map(gpu, address, shape, box, swizzle=16, strides=None):
    """Shapes are NumPy's, of uint16 in rows of 160 bytes."""
    room = np.zeros(192, np.uint8)
    opaque = room[-room.ctypes.data % 64 :][:128]
    arrays = [
        np.uint64(shape[::-1]),
        np.uint64(strides or [160, 160 * shape[1]]),
        np.uint32(box[::-1]),
        np.ones(3, np.uint32),
    ]
    mode = swizzle.bit_length() - 5
    gpu.cuda.cuTensorMapEncodeTiled(pointer_to(opaque), UINT16, 3, address, *map(pointer_to, arrays), 0, mode, 0, 0)
    return opaque


def copy_box(body, tensor, width, swizzle, image):
    """The kernel's map, in %w0, is a parameter. It leaves out the last five elements of each row of the tensor."""
    gpu = Gpu("sm_90")
    text = module("sm_90", f"mov.u64 %w0, map; cvta.param.u64 %w0, %w0; {body}")
    kernel = gpu.load(planted(text, "test(", "test(.param .align 64 .b8 map[128], "))
    address = gpu.cuda.get("cuMemAlloc_v2", tensor.nbytes)
    gpu.cuda.cuMemcpyHtoD_v2(address, pointer_to(tensor), tensor.nbytes)
    opaque = encode_map(gpu, address, (*tensor.shape[:2], 75), (1, BOX_ROWS, width // 2), swizzle)
    kernel.run("test", 1, 32, opaque.view("V128")[0], image, 0, 0, 0, 0, shared=4096)
    gpu.cuda.cuMemcpyDtoH_v2(pointer_to(tensor), address, tensor.nbytes)
    gpu.cuda.cuMemFree_v2(address)


def numbered():
    return np.arange(1, 1 + 2 * 20 * 80, dtype=np.uint16).reshape(2, 20, 80)


def image_of(box, swizzle):
    rows = np.pad(box, [(0, 0), (0, 64 - box.shape[1])])
    return Tile("k", swizzle, 16).image(rows)[: box.nbytes].copy()


def load_body(column, row, size):
    return f"""
        @!%first ret;
        mbarrier.init.shared.b64 [%barriers], 1;
        mbarrier.arrive.expect_tx.shared.b64 _, [%barriers], {size};
        {COPY}.shared::cluster.global.tile.mbarrier::complete_tx::bytes
            [%shared], [%w0, {{{column}, {row}, 1}}], [%barriers];
        {wait_for("%barriers", 0)}
        cp.async.bulk.global.shared::cta.bulk_group [%array0], [%shared], {size};
        cp.async.bulk.commit_group;
        cp.async.bulk.wait_group 0;"""


@pytest.mark.parametrize(("swizzle", "column", "row"), [(16, 72, 0), (32, -8, -3), (64, 8, 2), (128, 24, 9)])
def test_a_load_is_swizzled_as_wgmma_reads_it_and_padded_with_zeros(swizzle, column, row):
    tensor, image = numbered(), np.zeros(BOX_ROWS * swizzle, np.uint8)
    copy_box(load_body(column, row, image.size), tensor, swizzle, swizzle, image)
    box = np.pad(tensor[1, :, :75], 64)[64 + row :, 64 + column :][:BOX_ROWS, : swizzle // 2]
    assert np.array_equal(image, image_of(box, swizzle))


def test_a_store_is_cut_at_the_edges():
    tensor, expected = numbered(), numbered()
    box = np.arange(BOX_ROWS * 64, dtype=np.uint16).reshape(BOX_ROWS, 64) + 10000
    body = f"""
        {fill_shared(0, box.nbytes, 32)}
        fence.proxy.async;
        bar.sync 0;
        @%first {COPY}.global.shared::cta.bulk_group [%w0, {{24, 9, 0}}], [%shared];
        cp.async.bulk.commit_group;
        cp.async.bulk.wait_group 0;"""
    copy_box(body, tensor, 128, 128, image_of(box, 128))
    expected[0, 9:, 24:75] = box[:11, :51]
    assert np.array_equal(tensor, expected)


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        (wait_for("%barriers", 0), "", "in flight"),
        ("{0, 0", "{3, 0", "multiple of 16 bytes"),
        ("[%shared], [%w0", "[%shared+128], [%w0", "misaligned"),
        ("[%w0,", "[%array0,", "no tensor map"),
    ],
    ids=["wait", "coordinate", "pattern", "map"],
)
def test_a_fault_is_reported(old, new, report):
    body = planted(load_body(0, 0, 2048), old, new)
    assert_reports(report, copy_box, body, numbered(), 128, 128, np.zeros(2048, np.uint8))


@pytest.mark.parametrize(
    ("chip", "box", "options", "report"),
    [
        ("sm_89", (1, 8, 8), {}, "9.0"),
        ("sm_90", (1, 257, 8), {}, "1 to 256"),
        ("sm_90", (1, 8, 4), {}, "no multiple of 16 bytes"),
        ("sm_90", (1, 8, 8), {"strides": [168, 3360]}, "stride"),
        ("sm_90", (1, 8, 64), {"swizzle": 64}, "wider than the swizzle"),
        ("sm_90", (1, 8, 8), {"swizzle": 64}, "not modelled"),
    ],
)
def test_a_bad_map_is_refused(chip, box, options, report):
    assert_reports(report, encode_map, Gpu(chip), 4096, (2, 20, 80), box, **options)
