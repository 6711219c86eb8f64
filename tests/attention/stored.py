"""What the files in packs/ hold. Run as a program, it writes those that are missing: never replace one."""

import hashlib
from pathlib import Path

import numpy as np
from batches import DTYPES, Keys, offsets_of, rows_of, spread
from calls import Attender, Cache
from formats import FORMATS, NVFP4, encode

FOLDER = Path(__file__).parent / "packs"
GROWN_PATH = FOLDER / "v1-nvfp4-serial-grown.cache"
SERIAL = 1


def fixed_matrix(format, name, rows, columns):
    """From a hash, since NumPy does not promise that its random numbers stay the same."""
    numbers = np.frombuffer(hashlib.shake_128(name.encode()).digest(rows * columns), np.int8)
    return encode(format, numbers.reshape(rows, columns) / 64 * spread(format), 0.25 if format is NVFP4 else None)


def fresh_path(format):
    return FOLDER / f"v1-{format}-serial.cache"


def fresh_keys(format):
    k, v = (fixed_matrix(format, name, 22, 32 if format.block else 5) for name in "kv")
    return Keys(1, np.array([1, 13, 22]), np.array([11, 9]), k, v)


def grown_keys():
    """Rows from 30 on in each slot came with other tensor scales."""
    k, v = (fixed_matrix(NVFP4, name, 2 * 80, 2 * 16) for name in "kv")
    k.tensor_scale = v.tensor_scale = np.where(np.arange(2 * 80) % 80 < 30, 0.25, 0.375)[:, None]
    return Keys(2, offsets_of([80, 80]), np.array([67, 5]), k, v)


def append_rows(cache, keys, segment, first, end):
    """Their tensor scale is that of the first."""
    rows = keys.offsets[segment] + np.arange(first, end)
    k, v = rows_of(keys.k, rows), rows_of(keys.v, rows)
    k.tensor_scale = v.tensor_scale = keys.k.tensor_scale[rows[0], 0]
    cache.append(segment, k, v)


def grown_bytes(device):
    """Its pages are out of order, and both segments end in stale keys."""
    keys, cache = grown_keys(), Cache.reserve(device, NVFP4, 2, 16, 100, 2, 80, old_byte=0)
    for step in (0, 0, 30), (1, 0, 20), (0, 30, 70):
        append_rows(cache, keys, *step)
    for segment, length in enumerate(keys.lengths):
        cache.truncate(segment, length)
    return cache.close()


if __name__ == "__main__":
    device = Attender(SERIAL)
    contents = {fresh_path(name): device.pack(fresh_keys(FORMATS[name])).take().tobytes() for name in DTYPES}
    for path, content in (contents | {GROWN_PATH: grown_bytes(device)}).items():
        if not path.exists():
            path.write_bytes(content)
