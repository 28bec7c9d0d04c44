"""Runs PyCLBlast, as it was built for CLBlast, on our library.

LD_LIBRARY_PATH must name the folder of our libclblast.so.1, which is also the one argument.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyclblast
import pyopencl
from pyopencl.array import to_device

loaded = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "/libclblast" in line}
assert {Path(path).parent for path in loaded} == {Path(sys.argv[1]).resolve()}, loaded

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
random = np.random.default_rng(1)
n, k = 150, 40


def check(name: str, event: Any, result: Any, wanted: Any) -> None:
    event.wait()
    assert np.array_equal(result.get(), wanted), name


for dtype in (np.float32, np.complex128):

    def draw(*shape: int, dtype: Any = dtype) -> Any:
        """Small integers, so that every result is exact."""
        parts = random.integers(-2, 3, (2, *shape))
        return (parts[0] + 1j * parts[1] if dtype is np.complex128 else parts[0]).astype(dtype)

    def on(array: Any) -> Any:
        return to_device(queue, np.ascontiguousarray(array))

    a, b, x, y = draw(n, n), draw(n, k), draw(n), draw(n)
    lower = np.tril(a, -1) + np.eye(n, dtype=dtype)

    out = on(y)
    check("axpy", pyclblast.axpy(queue, n, on(x), out, alpha=2), out, 2 * x + y)
    out = on(y)
    check("gemv", pyclblast.gemv(queue, n, n, on(a), on(x), out, a_ld=n, beta=1), out, a @ x + y)
    out = on(b)
    check("gemm", pyclblast.gemm(queue, n, k, n, on(a), on(b), out, a_ld=n, b_ld=k, c_ld=k), out, a @ b)
    out = on(a)
    event = pyclblast.syrk(queue, n, k, on(b), out, a_ld=k, c_ld=n, lower_triangle=True)
    check("syrk", event, out, np.tril(b @ b.T) + np.triu(a, 1))
    out = on(lower @ b)
    event = pyclblast.trsm(queue, n, k, on(a), out, a_ld=n, b_ld=k, lower_triangle=True, unit_diagonal=True)
    check("trsm", event, out, b)

print("PyCLBlast ran on", *loaded)
