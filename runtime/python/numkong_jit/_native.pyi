"""The C interface, with no checks of its own.

A function takes the arguments of its C declaration, releases the GIL, and raises the library's sentence if it fails. A
pointer is None, an address, a buffer or a DeviceArray, and that of a block-scaled matrix is a tuple of three of those.
"""

from collections.abc import Callable, Sequence
from typing import Any

version: str
alignment: int
from_low_nibble_first: int
to_low_nibble_first: int

kinds: dict[str, int]
"""The nk_kernel_kind_t of each verb."""

settings: dict[str, int]
"""The nk_jit_setting_t of each setting."""

counters: dict[str, int]
"""The nk_jit_counter_t of each counter."""

capabilities: dict[str, int]
"""The mask of each capability that has kernels."""

gpu_groups: dict[str, tuple[Callable[..., None], Callable[..., None], Callable[..., None]]]
"""Each group's count_devices, capabilities_detected and stream_init, from the lowest bits to the highest."""

dtypes: list[tuple[str, int, int, int, bool, dict[str, str]]]
"""Name, nk_dtype_t, bits, block, whether there is a tensor scale, and the result of each metric that takes it."""

results: dict[str, int]
"""The nk_dtype_t of each dtype that a formula can give."""

mixed: dict[str, tuple[list[str], list[str]]]
"""For a pack's dtype, the other dtypes that a product's rows may have, and those that attention's queries may."""

def find(kind: int, dtype: int, capabilities: int, /) -> Callable[..., None]: ...
def nk_jit_get(setting: int, /) -> bytes: ...
def nk_tensor_device_name(device: int, /) -> bytes: ...
def address_of(buffer: object, /) -> int: ...
def stored_bytes(pack: object, /) -> int:
    """The size that a valid header implies."""

def open_dlpack(capsule: object, /) -> tuple[object, int, bool, list[int], list[int], tuple[int, int, int]]:
    """What keeps the memory alive, its address, whether it is read-only, shape, strides in elements, and dtype."""

def lend_dlpack(
    owner: object,
    address: int,
    shape: Sequence[int],
    strides: Sequence[int],
    dtype: Sequence[int],
    device: Sequence[int],
    /,
) -> Any:
    """The inverse: something with __dlpack__, whose capsules keep `owner` alive."""

allocate_on_device: Callable[..., None]
free_on_device: Callable[..., None]
nk_attention_packed_segments: Callable[..., None]
nk_cpu_capabilities_enabled: Callable[..., None]
nk_jit_attention_mixed: Callable[..., None]
nk_jit_cast: Callable[..., None]
nk_jit_count: Callable[..., None]
nk_jit_device_name: Callable[..., None]
nk_jit_epilogue_create: Callable[..., None]
nk_jit_epilogue_free: Callable[..., None]
nk_jit_formula_result: Callable[..., None]
nk_jit_fused_packed: Callable[..., None]
nk_jit_fused_workspace_size: Callable[..., None]
nk_jit_kv_cache_append: Callable[..., None]
nk_jit_kv_cache_close: Callable[..., None]
nk_jit_kv_cache_length: Callable[..., None]
nk_jit_kv_cache_open: Callable[..., None]
nk_jit_kv_cache_reserve: Callable[..., None]
nk_jit_kv_cache_room: Callable[..., None]
nk_jit_kv_cache_size: Callable[..., None]
nk_jit_kv_cache_truncate: Callable[..., None]
nk_jit_load_bundle: Callable[..., None]
nk_jit_load_bundle_from_memory: Callable[..., None]
nk_jit_merge_top_k: Callable[..., None]
nk_jit_set: Callable[..., None]
nk_jit_tensor_scale: Callable[..., None]
nk_jit_top_k: Callable[..., None]
nk_jit_warm_up: Callable[..., None]
nk_jit_warm_up_attention_mixed: Callable[..., None]
nk_jit_warm_up_cast: Callable[..., None]
nk_jit_warm_up_fused: Callable[..., None]
nk_jit_warm_up_search: Callable[..., None]
nk_jit_within: Callable[..., None]
nk_memory_allocate_unified_best: Callable[..., None]
nk_memory_free_unified_best: Callable[..., None]
nk_stream_synchronize_best: Callable[..., None]
nk_tensor_broadcast_strides: Callable[..., None]
nk_tensor_close: Callable[..., None]
nk_tensor_download_binary: Callable[..., None]
nk_tensor_evaluate: Callable[..., None]
nk_tensor_free: Callable[..., None]
nk_tensor_has_f64: Callable[..., None]
nk_tensor_info: Callable[..., None]
nk_tensor_init: Callable[..., None]
nk_tensor_leapfrog: Callable[..., None]
nk_tensor_leapfrog_chain: Callable[..., None]
nk_tensor_normal: Callable[..., None]
nk_tensor_pick_matmul: Callable[..., None]
nk_tensor_pool_clear: Callable[..., None]
nk_tensor_pool_set_limit: Callable[..., None]
nk_tensor_pool_stats: Callable[..., None]
nk_tensor_reshape: Callable[..., None]
nk_tensor_synchronize: Callable[..., None]
nk_tensor_uniform: Callable[..., None]
nk_tensor_upload: Callable[..., None]
nk_tensor_wrap: Callable[..., None]
