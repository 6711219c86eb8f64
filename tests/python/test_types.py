"""What a type checker is told, against what is there."""

import ast
import typing
from pathlib import Path

import numkong_jit as nk
from numkong_jit import _casts, _dtypes, _native


def test_the_stub_names_all_of_the_native_module():
    statements = ast.parse(Path(nk.__file__).with_name("_native.pyi").read_text()).body
    functions = {each.name for each in statements if isinstance(each, ast.FunctionDef)}
    variables = {each.target.id for each in statements if isinstance(each, ast.AnnAssign)}
    assert functions | variables == {name for name in dir(_native) if not name.startswith("_")}


def test_the_overloads_of_astype_cover_every_dtype():
    for names, fits_numpy in (_casts._PlainName, True), (_casts._QuantizedName, False):
        wanted = {name for name, dtype in _dtypes.DTYPES.items() if dtype.fits_numpy == fits_numpy}
        assert set(typing.get_args(names)) == wanted
