"""Checks examples/search against NumPy, on both backends.

usage: check_search.py SEARCH_PROGRAM [EMBEDDINGS.npy]

Without a file of float32 embeddings, it makes random ones.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

TOP = 5


def unit_rows(vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    wide = vectors.astype(np.float64)
    return np.asarray(wide / np.linalg.norm(wide, axis=1, keepdims=True))


def check(program: str, vectors: NDArray[np.float32], folder: Path) -> None:
    queries = vectors[:: max(len(vectors) // 300, 1)]
    first, second, third = np.array_split(vectors, 3)
    files = [folder / f"{name}.npy" for name in ("queries", "plain", "fortran", "big-endian")]
    arrays: list[ArrayLike] = [queries, first.astype(np.float64), np.asfortranarray(second), third.astype(">f4")]
    for file, array in zip(files, arrays):
        np.save(file, array)
    cosines = unit_rows(queries) @ unit_rows(vectors).T
    best = -np.sort(-cosines)[:, :TOP]
    # A float sum of that many products of unit vectors, and the six digits that are printed.
    bound = (vectors.shape[1] + 16) * 2.0**-24 + 5e-6
    for backend in ("cpu", "opencl"):
        command = [program, "--backend", backend, "--top", str(TOP), *map(str, files)]
        table = np.loadtxt(subprocess.check_output(command, text=True).splitlines())
        rows = table[:, 2].astype(int).reshape(-1, TOP)
        np.testing.assert_allclose(np.take_along_axis(cosines, rows, 1), best, rtol=0, atol=2 * bound)
        np.testing.assert_allclose(table[:, 3].reshape(-1, TOP), best, rtol=0, atol=bound)
        print(f"{backend}: {len(queries)} queries agree with NumPy")

    with open("/dev/full", "w", encoding="utf-8") as full:
        result = subprocess.run([program, *map(str, files)], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert result.returncode == 1 and "cannot be written" in result.stderr, result


def check_memory(program: str, folder: Path) -> None:
    shard = np.lib.format.open_memmap(folder / "large.npy", "w+", np.float32, (400_000, 64))
    np.save(folder / "few.npy", np.ones((300, 64), np.float32))
    search = subprocess.Popen([program, folder / "few.npy", folder / "large.npy", folder / "large.npy"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(search.pid, 0)
    assert status == 0 and usage.ru_maxrss * 1024 < 1.5 * shard.nbytes, usage.ru_maxrss


if __name__ == "__main__":
    made = np.random.default_rng(1).standard_normal((1000, 97), dtype=np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        check(sys.argv[1], np.load(sys.argv[2]) if len(sys.argv) > 2 else made, Path(scratch))
        check_memory(sys.argv[1], Path(scratch))
