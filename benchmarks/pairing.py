"""Times one of quoin's programs, built on serve.hpp, in turns with peers that run in Python."""

import subprocess
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any, Self

import numpy
import torch

Work = Callable[[], Any]
Timer = Callable[[int], float]  # the seconds that each of so many runs takes


class Quoin:
    """No threads means OpenCL."""

    def __init__(self, program: str, threads: int, folder: Path) -> None:
        command = [program, "cpu" if threads else "opencl", str(threads), str(folder)]
        self.folder = folder
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.heading = f"# quoin: {self.answer()}; PyTorch {torch.__version__}; NumPy {numpy.__version__}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def answer(self) -> str:
        assert self.process.stdout is not None
        line: str = self.process.stdout.readline().strip()
        if not line:
            raise SystemExit(f"quoin's side ended, with status {self.process.wait()}")
        if line.startswith("error: "):
            raise RuntimeError(line)
        return line

    def __call__(self, line: object) -> float:
        print(line, file=self.process.stdin, flush=True)
        return float(self.answer())

    def error_from(self, wanted: Any) -> float:
        """Of the last call's result, as a share of the norm."""
        return float(numpy.linalg.norm(numpy.load(self.folder / "out.npy") - wanted) / (numpy.linalg.norm(wanted) + 1e-30))


def set_up_torch(threads: int) -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(max(threads, 1))
    torch.backends.cudnn.allow_tf32 = False  # as quoin's float is true float
    warnings.simplefilter("ignore")


def timer_of(work: Work, is_gpu: bool) -> Timer:
    def seconds(runs: int) -> float:
        for count in (1, runs):
            start = time.perf_counter()
            for _ in range(count):
                work()
            if is_gpu:
                torch.cuda.synchronize()
        return (time.perf_counter() - start) / runs

    return seconds


def in_turns(sides: Sequence[tuple[Timer, int]], rounds: int, threads: int) -> list[float]:
    """Each side's median, over rounds of its count of runs. The order turns round each time."""
    times: list[list[float]] = [[] for _ in sides]
    for turn in range(rounds):
        for (timer, runs), own in list(zip(sides, times))[:: -1 if turn % 2 else 1]:
            time.sleep(0.015 if threads > 1 else 0)  # for the other side's threads to stop spinning
            own.append(timer(runs))
    return [median(own) for own in times]
