"""threads.c, with the runtime built for ThreadSanitizer. LLVM and the kernels are not watched."""

import json
from pathlib import Path

from driver import COMMAND
from hosts import attempt, host, run, write_bundle

PROGRAM = Path(COMMAND).with_name("guest_threads")


def test_16_threads_share_the_library():
    host("multiply", 4)
    for name, depths in {"listed": [7, 8], "loaded": [11, 12], "copied": [15, 16]}.items():
        write_bundle(f"{name}.bundle", depths)
    result = run(PROGRAM, TSAN_OPTIONS="halt_on_error=1")
    counts = json.loads(result.stdout)
    assert counts.pop("needed") == sum(counts.values())
    assert min(counts.values()) > 0
    assert sum(counts.values()) - counts["hits"] == 16 + 2  # Each depth, packing and appending were each got once.


def test_a_race_inside_the_runtime_is_caught():
    result = attempt(PROGRAM, "race", TSAN_OPTIONS="halt_on_error=1")
    assert result.returncode != 0
    assert "ThreadSanitizer: data race" in result.stderr
    assert "GrowingCache::truncate" in result.stderr
