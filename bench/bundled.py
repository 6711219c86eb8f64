"""A second copy of the library, which has a bundle for every shape and no compiler, as a deployed program would."""

import ctypes
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from native import NativeError


@cache
def _copy_of_library() -> ctypes.CDLL:
    with TemporaryDirectory() as folder:
        return ctypes.CDLL(shutil.copy(Path(os.environ["NUMKONG_JIT_BUILD"], "lib", "libnumkong_jit.so"), folder))


@cache
def bundled_finder(verb: str, dtype: str) -> int:
    """The address of that copy's nk_find_kernel_punned, once it has `verb` for `dtype`."""
    library = _copy_of_library()
    with TemporaryDirectory() as folder:
        bundle = Path(folder, "generic.bundle")
        command = Path(os.environ["NUMKONG_JIT_BUILD"], "bin", "numkong-jit")
        options = ["--verb", verb, "--dtype", dtype, "--target", "native", "-o", str(bundle)]
        made = subprocess.run([command, "bundle", *options], capture_output=True, text=True, check=False)
        if made.returncode != 0 or library.nk_jit_load_bundle(bytes(bundle)) != 0:
            raise NativeError(f"no bundle of {verb} for {dtype} could be made and loaded: {made.stderr}")
    return ctypes.cast(library.nk_find_kernel_punned, ctypes.c_void_p).value or 0
