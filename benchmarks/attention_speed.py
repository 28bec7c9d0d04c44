"""Times attention on a GPU against the fastest of PyTorch's kernels, replayed as a graph.

attention_speed.py ATTENTION_SPEED [SEED]    real models' shapes, or 24 drawn from the seed

It prints the lines that `benchmark` does.
"""

import random
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import NamedTuple


class Case(NamedTuple):
    type: str
    batch: int
    heads: int
    shared_heads: int
    queries: int
    keys: int
    depth: int
    value_depth: int
    causal: int = 0
    window: int = 0
    padded: int = 0
    """Member i of the batch then hides its last i * keys / (2 * batch) keys."""

    def line(self) -> str:
        return " ".join(map(str, self)) + "\n"

    def name(self) -> str:
        marks = "/causal" * self.causal + f"/window{self.window}" * (self.window > 0) + "/padded" * self.padded
        return f"{self.type}/{self.batch}x{self.heads}:{self.shared_heads}/{self.queries}x{self.keys}/{self.depth}:{self.value_depth}{marks}"

    def operations(self) -> float:
        seen = min(self.window or self.keys, self.keys / (1 + self.causal))
        return 2 * self.batch * self.heads * self.queries * seen * (self.depth + self.value_depth)


MODELS = [
    Case("bfloat16", 1, 32, 8, 8192, 8192, 128, 128, causal=1),
    Case("bfloat16", 4, 32, 32, 4096, 4096, 128, 128, causal=1),
    Case("bfloat16", 1, 32, 32, 512, 512, 128, 128, causal=1),
    Case("half", 2, 24, 24, 4429, 4429, 128, 128),
    Case("half", 8, 16, 16, 2048, 2048, 64, 64, causal=1),
    Case("half", 4, 20, 20, 1500, 1500, 64, 64),
    Case("bfloat16", 1, 32, 8, 8192, 8192, 128, 128, causal=1, window=1024),
    Case("bfloat16", 64, 12, 12, 384, 384, 64, 64, padded=1),
    Case("half", 64, 12, 12, 256, 256, 32, 32, padded=1),
    Case("float", 4, 12, 12, 1500, 1500, 64, 64),
    Case("float", 1, 32, 32, 4, 4096, 128, 128),
    Case("float", 1, 32, 32, 5, 4096, 128, 128),
    Case("bfloat16", 1, 32, 8, 1, 32768, 128, 128),
    Case("bfloat16", 32, 32, 8, 1, 4096, 128, 128),
    Case("bfloat16", 1, 32, 8, 8, 16384, 128, 128),
    Case("bfloat16", 2, 16, 8, 4096, 4096, 256, 256, causal=1),
    Case("bfloat16", 2, 32, 32, 2048, 2048, 100, 100, causal=1),
    Case("half", 8, 8, 8, 1024, 1024, 160, 160),
    Case("bfloat16", 1, 32, 32, 4096, 4096, 192, 128, causal=1),
    Case("bfloat16", 8, 128, 1, 1, 4096, 576, 512),
    Case("bfloat16", 1, 16, 1, 2048, 2048, 576, 512, causal=1),
]


def drawn(draw: random.Random) -> Case:
    element = draw.choice(["bfloat16"] * 4 + ["half"] * 2 + ["float"])
    depth = draw.choice([32, 40, 64, 72, 80, 96, 112, 128, 128, 160, 192, 256])
    group, shared, keys = draw.choice([1, 1, 2, 4, 7]), draw.randint(2, 12), int(2 ** draw.uniform(7.5, 13))
    kind = draw.choice(["causal", "full", "padded", "few"])
    queries = draw.choice([1, 1, 3, 11, 40]) if kind == "few" else keys
    batch = min(1 + int(2 ** draw.uniform(25, 29) / (group * shared * max(queries, 256) * keys)), 64)
    return Case(element, batch, group * shared, shared, queries, keys, depth, depth, int(kind == "causal"), 0, int(kind == "padded"))


def pytorch_timers(case: Case) -> list[Callable[[], float]]:
    """One for each kernel that takes the case."""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    dtype = {"float": torch.float32, "half": torch.float16, "bfloat16": torch.bfloat16}[case.type]
    shapes = [(case.heads, case.queries, case.depth), (case.shared_heads, case.keys, case.depth), (case.shared_heads, case.keys, case.value_depth)]
    q, k, v = ((torch.rand(case.batch, *shape, device="cuda") * 3.4 - 1.7).to(dtype) for shape in shapes)
    keys = torch.arange(case.keys, device="cuda")
    mask = None
    if case.padded:
        mask = keys < case.keys - torch.arange(case.batch, device="cuda").view(-1, 1, 1, 1) * case.keys // (2 * case.batch)
    if case.window:
        mask = (keys <= keys[:, None]) & (keys > keys[:, None] - case.window)
    added = None if mask is None else torch.zeros(mask.shape, device="cuda", dtype=dtype).masked_fill(~mask, -torch.inf)

    def timer(kernel: SDPBackend) -> Callable[[], float]:
        group = case.heads // case.shared_heads
        shares = group > 1 and kernel != SDPBackend.EFFICIENT_ATTENTION
        own = [x if shares else x.repeat_interleave(group, 1) for x in (k, v)]
        graph, calls = torch.cuda.CUDAGraph(), 4

        def attend() -> None:
            with sdpa_kernel(kernel):
                torch.nn.functional.scaled_dot_product_attention(q, *own, added, is_causal=bool(case.causal) and mask is None, enable_gqa=shares)

        def seconds(replays: int) -> float:
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(replays):
                graph.replay()
            torch.cuda.synchronize()
            return (time.perf_counter() - start) / (replays * calls)

        attend()
        with torch.cuda.graph(graph):
            for _ in range(calls):
                attend()
        return lambda: seconds(int(0.02 / calls / seconds(1)) + 1)

    timers = []
    for kernel in (SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION):
        try:
            timers.append(timer(kernel))
        except RuntimeError as refusal:
            if "No available kernel" not in str(refusal):
                raise
    return timers


def main(program: str, group: str, cases: list[Case]) -> None:
    import torch

    warnings.simplefilter("ignore")
    print(f"# gpu: {torch.cuda.get_device_name()}; PyTorch {torch.__version__}")
    with ThreadPoolExecutor(8) as pool:  # which builds the kernels side by side
        list(pool.map(lambda case: subprocess.run([program], input=case.line(), text=True, stdout=subprocess.DEVNULL, check=True), cases))
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for case in cases:

            def ours(line: str = case.line()) -> float:
                assert process.stdin is not None and process.stdout is not None
                print(line, end="", file=process.stdin, flush=True)
                return float(process.stdout.readline())

            theirs = min(pytorch_timers(case), key=lambda timer: timer())
            rounds = [(ours(), theirs()) if i % 2 == 0 else (theirs(), ours())[::-1] for i in range(4)]
            times = [median(side) for side in zip(*rounds)]
            for name, seconds in zip(("quoin", "PyTorch"), times):
                print(f"gpu/{group}/{case.name()}\t{name}\t{case.operations() / seconds * 1e-12:.4g}\tTFLOP/s\t{seconds / times[0]:.3g}\t", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(sys.argv[1], "attention", MODELS)
    elif len(sys.argv) == 3:
        draws = random.Random(int(sys.argv[2]))
        main(sys.argv[1], "other-attention", [drawn(draws) for _ in range(24)])
    else:
        sys.exit(__doc__)
