"""Looks for cliffs: times random shapes, layouts and types of every operation beside its peers, once the results agree.

The peer is PyTorch, or on the CPU the faster of it and NumPy. Each line has quoin's speed over the peer's, its speed over that
of a copy of as many bytes, its microseconds, and the case: operation/type/settings/operands.
"""

import argparse
import ctypes
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy
import torch
from pairing import Quoin, Work, in_turns, set_up_torch, timer_of
from sweep_cases import Case, Draws, Shape, fixed_cases
from torch.nn import functional

# Rows of a prime length, so that no row of an operand repeats its neighbour.
TABLES = numpy.random.default_rng(1).random((3, 262_139), numpy.float32) * 2 - 1
INDEXED = ("gather", "take_along_axis", "scatter")


def rotated(x: Any, cosines: Any, sines: Any) -> Any:
    a, b = x.chunk(2, -1)
    return torch.cat((a * cosines - b * sines, a * sines + b * cosines), -1)


def attended(n: Shape, q: Any, k: Any, v: Any, lengths: Any = None) -> Work:
    places = torch.arange(k.shape[2], device=k.device)
    mask = None if lengths is None else places <= lengths + len(places) // 4
    if n[1] > 0:
        mask = (places <= places[:, None]) & (places > places[:, None] - n[1])
    return partial(functional.scaled_dot_product_attention, q, k, v, mask, is_causal=bool(n[0]) and mask is None, enable_gqa=q.shape[1] > k.shape[1])


# Each takes the settings and then the operands.
TORCH: dict[str, Callable[..., Any]] = {
    "copy": lambda n, x: x.clone(memory_format=torch.contiguous_format),
    "cast": lambda n, x: x.to(torch.float16 if x.dtype == torch.float32 else torch.float32),
    "exp": lambda n, x: x.exp(),
    "tanh": lambda n, x: x.tanh(),
    "gelu": lambda n, x: functional.gelu(x),
    "add": lambda n, x, y: x + y,
    "swiglu": lambda n, x, y: functional.silu(x) * y,
    "where": lambda n, x, y: torch.where(x < y, x, y),
    "triu": lambda n, x: x.triu(),
    "pad": lambda n, x: functional.pad(x, [width for width in reversed(n) for _ in range(2)]),
    "sum": lambda n, x: x.sum(n),
    "amax": lambda n, x: x.amax(n),
    "variance": lambda n, x: x.var(n, correction=0),
    "logsumexp": lambda n, x: x.logsumexp(n),
    "l2norm": lambda n, x: torch.linalg.vector_norm(x, dim=n),
    "l2_normalize": lambda n, x: functional.normalize(x, dim=n[0]),
    "softmax": lambda n, x: x.softmax(n[0]),
    "log_softmax": lambda n, x: x.log_softmax(n[0]),
    "argmax": lambda n, x: x.argmax(n[0]),
    "argmin": lambda n, x: x.argmin(n[0]),
    "rms_norm": lambda n, x, weight: functional.rms_norm(x, weight.shape, weight, 1e-5),
    "layer_norm": lambda n, x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias),
    "group_norm": lambda n, x, weight, bias: functional.group_norm(x, n[0], weight, bias),
    "cumsum": lambda n, x: x.cumsum(n[0]),
    "sort": lambda n, x: x.sort(dim=n[0], stable=True).values,
    "top_k": lambda n, x: x.topk(n[1], n[0]).values,
    "flip": lambda n, x: x.flip(n),
    "concat": lambda n, x, y: torch.cat((x, y), n[0]),
    "gather": lambda n, x, places: x.index_select(n[0], places),
    "take_along_axis": lambda n, x, places: x.gather(n[0], places),
    "scatter": lambda n, x, places, values: x.scatter_add(n[0], places, values),
    "conv": lambda n, x, weight: functional.conv2d(x, weight, None, n[0], n[1], 1, n[2]),
    "max_pool": lambda n, x: functional.max_pool2d(x, *n),
    "average_pool": lambda n, x: functional.avg_pool2d(x, *n),
    "rotary": lambda n, *operands: rotated(*operands),
    "gemm": lambda n, a, b: a @ b,
    "linear": lambda n, *operands: functional.linear(*operands),
}


def numpy_softmax(n: Shape, x: Any) -> Any:
    terms = x - x.max(n[0], keepdims=True)
    numpy.exp(terms, out=terms)
    terms /= terms.sum(n[0], keepdims=True)
    return terms


NUMPY: dict[str, Callable[..., Any]] = {
    "copy": lambda n, x: x.copy(),
    "exp": lambda n, x: numpy.exp(x),
    "tanh": lambda n, x: numpy.tanh(x),
    "sum": lambda n, x: x.sum(tuple(n)),
    "amax": lambda n, x: x.max(tuple(n)),
    "softmax": numpy_softmax,
    "concat": lambda n, x, y: numpy.concatenate((x, y), n[0]),
    "gather": lambda n, x, places: x.take(places, n[0]),
    **{name: TORCH[name] for name in ("add", "argmax", "argmin", "cumsum", "gemm")},
}


def operands_of(case: Case, tables: Any) -> list[Any]:
    """The same values as sweep.cpp makes."""
    made = []
    for slot, x in enumerate(case.operands):
        if slot == 3 or (slot == 1 and case.name in INDEXED):
            end = case.operands[0].shape[case.settings[0]] if slot == 1 else case.operands[1].shape[2] - case.operands[1].shape[2] // 4
            table = (tables[1].abs() * (end - 1)).floor().long()
        else:
            table = tables[slot].to(getattr(torch, case.element))
        made.append(table.repeat(-(-x.span() // len(table))).as_strided(x.shape, x.strides, x.offset))
    return made


def torch_work(case: Case, operands: Sequence[Any]) -> Work:
    return attended(case.settings, *operands) if case.name == "attention" else partial(TORCH[case.name], case.settings, *operands)


def check(case: Case, operands: Sequence[Any], ours: Quoin) -> None:
    """Against PyTorch in a wider type, so that the error is quoin's own."""
    is_costly = case.name in ("attention", "conv") and case.element != "float64"
    wide = [x.to(torch.float32 if is_costly else torch.float64) if x.is_floating_point() and case.name != "cast" else x for x in operands]
    wanted = torch_work(case, wide)().flatten()
    wanted = wanted[:: len(wanted) // 30011 | 1]
    if wanted.is_floating_point() and case.name != "cast":
        wanted = wanted.to(operands[0].dtype)  # which may overflow or underflow
    limit = {"float64": 1e-9, "float32": 1e-4, "float16": 2e-3, "bfloat16": 1.6e-2}[case.element] if wanted.is_floating_point() else 0
    error = ours.error_from(wanted.double().cpu().numpy())
    if not error <= limit:
        raise RuntimeError(f"differs from PyTorch by {error:.2g}")


def measure(case: Case, ours: Quoin, tables: Any, threads: int) -> tuple[float, float, float, str]:
    """quoin's speed over the peer's and over a copy's, its seconds, and the peer."""
    first = ours(case.request())
    operands = operands_of(case, tables)
    check(case, operands, ours)
    peers = {"PyTorch": torch_work(case, operands)}
    if threads > 0 and case.name in NUMPY and case.element in ("float32", "float64"):
        peers["NumPy"] = partial(NUMPY[case.name], case.settings, *(x.numpy() for x in operands))
    moved = sum(x.numel() * x.element_size() for x in (*operands, peers["PyTorch"]()))
    source, target = torch.ones((2, moved // 8 + 1), device=tables.device)
    timers = [timer_of(work, threads == 0) for work in (*peers.values(), partial(target.copy_, source))]
    firsts = [first] + [timer(1) for timer in timers]
    sides = [(timer, math.ceil(0.003 / seconds)) for timer, seconds in zip([ours, *timers], firsts)]
    # A side that takes long has been timed well enough.
    medians = iter(in_turns([side for side, seconds in zip(sides, firsts) if seconds < 0.05], 3, threads))
    own, *others, copy = [next(medians) if seconds < 0.05 else seconds for seconds in firsts]
    best, peer = min(zip(others, peers))
    return best / own, copy / own, own, peer


def build_ahead(program: str, cases: Sequence[Case], folder: Path, deadline: float) -> None:
    """Fills quoin's cache of programs from several processes, since a driver builds one at a time."""
    waiting = iter(cases)

    def build(number: int) -> None:
        own = folder / str(number)
        own.mkdir()
        (own / "tables.npy").symlink_to(folder / "tables.npy")
        with Quoin(program, 0, own) as ours:
            while time.monotonic() < deadline and (case := next(waiting, None)):
                with suppress(RuntimeError):  # which the timed run reports
                    ours(case.request())

    count = min(len(os.sched_getaffinity(0)), 12)
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(build, range(count)))


def keep_freed_memory() -> None:
    """The peers allocate their results. With glibc, they then seldom spend their time on fresh pages."""
    trim_threshold, mmap_max = -1, -4
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built sweep.cpp")
    parser.add_argument("device", help="gpu, or a count of the CPU's threads")
    parser.add_argument("pattern", nargs="?", default="", help="keeps the cases that it matches")
    parser.add_argument("--seed", type=int, default=int(time.time()))
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--fixed", action="store_true", help="runs the fixed list, and not draws")
    parser.add_argument("--seconds", type=float, default=math.inf, help="starts no case after so long")
    given = parser.parse_args()
    start, threads = time.monotonic(), 0 if given.device == "gpu" else int(given.device)
    set_up_torch(threads)
    keep_freed_memory()
    draws = Draws(given.seed, 2**23, 2e9 * threads) if threads else Draws(given.seed, 2**27, 1e11)
    cases = [case for case in (fixed_cases(threads == 0) if given.fixed else draws.cases(given.draws)) if re.search(given.pattern, str(case))]
    results: list[tuple[float, str]] = []
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        numpy.save(folder / "tables.npy", TABLES)
        if threads == 0:
            build_ahead(given.program, cases, folder, start + given.seconds / 2)
        tables = torch.as_tensor(TABLES, device="cpu" if threads else "cuda")
        with Quoin(given.program, threads, folder) as ours:
            print(f"{ours.heading}; {'the fixed list' if given.fixed else f'seed {given.seed}'}; ready in {time.monotonic() - start:.0f} s")
            for case in cases:
                if time.monotonic() > start + given.seconds:
                    break
                try:
                    ratio, of_copy, seconds, peer = measure(case, ours, tables, threads)
                    results.append((ratio, f"{ratio:7.2f} {peer:7} {of_copy:5.2f} copy {seconds * 1e6:9.1f} us  {case}"))
                    print(results[-1][1], flush=True)
                except RuntimeError as error:
                    failures += 1
                    print(f"FAILED {case}: {error}", flush=True)
    print(f"# {len(results)} of {len(cases)} cases timed and {failures} failed, in {time.monotonic() - start:.0f} s")
    if results:
        print(f"# median {median(ratio for ratio, _ in results):.2f}; {sum(ratio < 0.5 for ratio, _ in results)} under 0.5; the worst:")
        print("\n".join(f"# {line}" for _, line in sorted(results)[:10]))
    return int(failures > 0 or not results)


if __name__ == "__main__":
    sys.exit(main())
