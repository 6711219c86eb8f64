"""Mixed-precision dot products, distances and attention, compiled for the shape and the chip at hand."""

from . import _native
from . import tensor as tensor
from ._attention import PackedAttention, attention_pack, attention_packed, attention_packed_gradients
from ._cache import KeyValueCache, attention_cache
from ._casts import astype, warm_up_cast
from ._command import emit, explain
from ._device_array import DeviceArray
from ._devices import devices
from ._epilogue import Epilogue
from ._jit import Counters, counters, get_setting, load_bundle, set_setting, warm_up
from ._products import (
    PackedMatrix,
    angulars_packed,
    angulars_symmetric,
    dots_pack,
    dots_packed,
    dots_symmetric,
    euclideans_packed,
    euclideans_symmetric,
    hammings_pack,
    hammings_packed,
    hammings_symmetric,
    jaccards_packed,
    jaccards_symmetric,
)
from ._quantized import QuantizedArray
from ._rope import attention_rope
from ._search import Matches, Neighbors, merge_top_k, top_k, within
from ._streams import cuda_stream, hip_stream

__version__ = _native.version

__all__ = [
    "Counters",
    "DeviceArray",
    "Epilogue",
    "KeyValueCache",
    "Matches",
    "Neighbors",
    "PackedAttention",
    "PackedMatrix",
    "QuantizedArray",
    "angulars_packed",
    "angulars_symmetric",
    "astype",
    "attention_cache",
    "attention_pack",
    "attention_packed",
    "attention_packed_gradients",
    "attention_rope",
    "counters",
    "cuda_stream",
    "devices",
    "dots_pack",
    "dots_packed",
    "dots_symmetric",
    "emit",
    "euclideans_packed",
    "euclideans_symmetric",
    "explain",
    "get_setting",
    "hammings_pack",
    "hammings_packed",
    "hammings_symmetric",
    "hip_stream",
    "jaccards_packed",
    "jaccards_symmetric",
    "load_bundle",
    "merge_top_k",
    "set_setting",
    "top_k",
    "warm_up",
    "warm_up_cast",
    "within",
]

# A pickle names a class or a function by its module, and only this one is sure to stay.
for _name in __all__:
    globals()[_name].__module__ = __name__
