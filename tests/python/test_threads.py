"""Threads change no bit. bench/threads.py measures what they gain."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from operands import assert_same_bits, draw

import numkong_jit as nk
from numkong_jit import _threads


@pytest.fixture(autouse=True)
def share_small_calls(monkeypatch):
    monkeypatch.setattr(_threads, "_LEAST_COST", 1)


@pytest.fixture(params=[2, 7])
def threads(request):
    return request.param


@pytest.mark.parametrize("dtype", ["bf16", "nvfp4"])
@pytest.mark.parametrize(("rows", "columns"), [(1, 700), (100, 700), (1000, 67)])
def test_packed_products(rng, threads, dtype, rows, columns):
    (a, _), (b, _) = draw(rng, dtype, rows, 96), draw(rng, dtype, columns, 96)
    pack = nk.dots_pack(b)
    assert nk.dots_pack(b, threads=threads).data == pack.data
    for window in {}, {"start_row": rows // 20}:
        assert_same_bits(nk.dots_packed(a, pack, threads=threads, **window), nk.dots_packed(a, pack, **window))


@pytest.mark.parametrize("window", [{}, {"start_row": 13, "end_row": 150}, {"start_row": 199}])
def test_symmetric_products(rng, threads, window):
    vectors, _ = draw(rng, "bf16", 200, 96)
    assert_same_bits(*(nk.angulars_symmetric(vectors, threads=count, **window) for count in (threads, 1)))


def test_a_product_large_enough_for_a_workspace(rng):
    a, b = (rng.integers(-9, 9, (rows, 70)).astype(np.float32) for rows in (3000, 67))
    assert (nk.dots_packed(a, nk.dots_pack(b), threads=0) == a @ b.T).all()


@pytest.mark.parametrize("query_offsets", [[0, 70, 70, 300], [0, 0, 0, 1]], ids=["prefill", "decode"])
def test_attention_and_its_gradients(rng, threads, query_offsets):
    tokens = query_offsets[-1]
    q, k, v = (draw(rng, "bf16", *shape, 32)[0] for shape in [(tokens, 4), (300, 2), (300, 2)])
    d_output = rng.normal(size=q.shape).astype(np.float32)

    def results(count):
        pack = nk.attention_pack(k, v, key_offsets=[0, 50, 60, 300], threads=count)
        options = {"query_offsets": query_offsets, "causal": True, "threads": count}
        out, logs = np.full(q.shape, np.nan, np.float32), np.full((tokens, 4), np.nan, np.float32)
        nk.attention_packed(q, pack, out=out, log_sum_exp=logs, **options)
        gradients = nk.attention_packed_gradients(q, pack, out, d_output, logs, **options)
        return np.asarray(pack.data), out, logs, *gradients

    for found, wanted in zip(results(threads), results(1), strict=True):
        assert_same_bits(found, wanted)


def test_casts_and_rope(rng, threads):
    x, cos, sin = (rng.normal(size=shape).astype(np.float32) for shape in [(50, 2, 32), (50, 16), (50, 16)])
    found, wanted = nk.astype(x, "nvfp4", threads=threads), nk.astype(x, "nvfp4")
    assert found.tensor_scale == wanted.tensor_scale
    assert_same_bits(nk.astype(found, "f32", threads=threads), nk.astype(wanted, "f32"))
    x = x[..., :6]
    assert_same_bits(*(nk.attention_rope(x, cos[:, :3], sin[:, :3], threads=count) for count in (threads, 1)))


def meet(count):
    """Passes only if that many threads are at work at once."""
    barrier = threading.Barrier(count, timeout=30)
    _threads.run(lambda *_: barrier.wait(), _threads.split(0, count, count), count)


@pytest.mark.filterwarnings("ignore:This process.*multi-threaded")
def test_threads_work_after_a_fork(rng):
    a, b = (rng.integers(-9, 9, (rows, 70)).astype(np.float32) for rows in (300, 67))
    pack = nk.dots_pack(b)
    meet(3)

    def child():
        meet(3)
        assert (nk.dots_packed(a, pack, threads=2) == a @ b.T).all()
        assert (nk.dots_symmetric(a[:, :9], threads=2) == np.triu(a[:, :9] @ a[:, :9].T)).all()  # It must compile.

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_the_gil_is_released(rng):
    """With switching off, the other thread runs only while a call has let go of the GIL."""
    a = rng.normal(size=(700, 70)).astype(np.float32)
    pack, out = nk.dots_pack(a), np.zeros((700, 700))
    stop, saw_half = threading.Event(), threading.Event()

    def watch():
        while not stop.wait(1e-4):
            if out[0, 0] != 0 and out[-1, -1] == 0:
                saw_half.set()

    interval, watcher = sys.getswitchinterval(), threading.Thread(target=watch)
    sys.setswitchinterval(1000)
    watcher.start()
    try:
        for _ in range(2000):
            out[0, 0] = out[-1, -1] = 0
            if saw_half.is_set():
                break
            nk.dots_packed(a, pack, out=out)
    finally:
        stop.set()
        watcher.join()
        sys.setswitchinterval(interval)
    assert saw_half.is_set()


def test_a_failure_is_raised_once_every_thread_has_stopped():
    barrier, finished = threading.Barrier(2, timeout=30), []

    def work(begin, end):
        barrier.wait()
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        threading.Event().wait(0.05)
        finished.append(begin)

    with pytest.raises(KeyboardInterrupt):
        _threads.run(work, _threads.split(0, 2, 2), 2)
    assert len(finished) == 1


def test_callers_may_share_a_cache(rng):
    q, k, v = (draw(rng, "bf16", tokens, 2, 32)[0] for tokens in (1, 70, 70))
    cache = nk.attention_cache("bf16", heads=2, depth=32, capacity=280, segments=4)

    def decode(segment):
        offsets = [0] * (segment + 1) + [1] * (4 - segment)
        for token in range(70):
            cache.append(k[token : token + 1], v[token : token + 1], segment)
            output = nk.attention_packed(q, cache, query_offsets=offsets, threads=2)
        return output

    with ThreadPoolExecutor(4) as pool:
        for output in pool.map(decode, range(4)):
            assert_same_bits(output, nk.attention_packed(q, nk.attention_pack(k, v)))
