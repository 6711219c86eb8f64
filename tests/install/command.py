"""The main job, through an installed command."""

import numpy as np


def check_command(user, command):
    a, b = np.random.default_rng(0).integers(-128, 128, (2, 20, 70), dtype=np.int8)
    np.save(user.folder / "a.npy", a)
    np.save(user.folder / "b.npy", b)
    user.run(command, "run", "dots", "a.npy", "b.npy", "-o", "c.npy")
    np.testing.assert_array_equal(np.load(user.folder / "c.npy"), a.astype(np.int64) @ b.T)
    # A plug-in from the wrong C++ compiler manages plain dots, and fails on this.
    user.run(command, "run", "euclideans", "a.npy", "b.npy", "-o", "d.npy")
    differences = a.astype(np.int64)[:, None] - b
    np.testing.assert_allclose(np.load(user.folder / "d.npy"), np.linalg.norm(differences, axis=2), rtol=1e-6)
    # Here the command loads the compiler itself, and not through the library.
    assert "vdpbf16ps" in user.run(command, "emit", "dots_packed", "--dtype", "bf16", "--target", "genoa")
