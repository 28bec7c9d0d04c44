"""Times the model of examples/llama against its peers, in turns, with random weights.

model_speed.py MODEL_SPEED gpu                                a 7B against memory; the first token
model_speed.py MODEL_SPEED gpu|THREADS LLAMA_BENCH CASE...    against llama.cpp; needs gguf

A case is a model's shape and a format, as in 7B/q4_k, 1B/half or 135M/bfloat16. With /portable after it,
quoin takes no fast path.

It prints the lines that `benchmark` does.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy

PROMPT = 512
GENERATED = 128
Round = Callable[[], list[float]]


class Sizes(NamedTuple):
    vocabulary: int
    width: int
    hidden: int
    layers: int
    heads: int
    shared_heads: int
    is_tied: int

    def matrices(self) -> dict[str, tuple[int, int]]:
        """Those of a layer, under llama.cpp's names."""
        keys = self.width // self.heads * self.shared_heads
        square, shared, wide = (self.width, self.width), (keys, self.width), (self.hidden, self.width)
        attention = {"attn_q": square, "attn_k": shared, "attn_v": shared, "attn_output": square}
        return attention | {"ffn_gate": wide, "ffn_up": wide, "ffn_down": (self.width, self.hidden)}


LLAMA_7B = Sizes(32000, 4096, 11008, 32, 32, 32, 0)
MODELS = {"7B": LLAMA_7B, "1B": Sizes(128256, 2048, 8192, 16, 32, 8, 1), "135M": Sizes(49152, 576, 1536, 30, 9, 3, 1), "3B": Sizes(128256, 3072, 8192, 28, 24, 8, 1)}


@contextmanager
def quoin(*arguments: object, path: str = "") -> Iterator[Round]:
    command = [sys.argv[1], *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | {"QUOIN_GEMM_PATH": path}) as process:

        def one_round() -> list[float]:
            assert process.stdin is not None and process.stdout is not None
            print(file=process.stdin, flush=True)
            return [float(word) for word in process.stdout.readline().split()] or sys.exit("quoin's side failed")

        one_round()
        yield one_round


def medians(ours: Round, theirs: Round, rounds: int) -> tuple[list[float], list[float]]:
    results = [(ours(), theirs()) if i % 2 == 0 else (theirs(), ours())[::-1] for i in range(rounds)]
    first, second = ([median(figures) for figures in zip(*side)] for side in zip(*results))
    return first, second


def report(contest: str, unit: str, ours: float, peers: dict[str, float]) -> None:
    for name, speed in ({"quoin": ours} | peers).items():
        print(f"{contest}\t{name}\t{speed:.5g}\t{unit}\t{ours / speed:.3g}\t", flush=True)


def write_gguf(path: Path, sizes: Sizes, element: str) -> None:
    import gguf

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(8192)
    writer.add_vocab_size(sizes.vocabulary)
    writer.add_embedding_length(sizes.width)
    writer.add_feed_forward_length(sizes.hidden)
    writer.add_block_count(sizes.layers)
    writer.add_head_count(sizes.heads)
    writer.add_head_count_kv(sizes.shared_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("no_vocab")
    random = numpy.random.default_rng(1)

    @cache
    def matrix(rows: int, columns: int) -> tuple[Any, Any]:
        """A few rows, repeated. The package cannot make K formats, so those are random bytes."""
        name = {"half": "F16", "bfloat16": "BF16", "q4_k": "Q5_0" if columns % 256 else "Q4_K"}.get(element, element.upper())
        kind = gguf.GGMLQuantizationType[name]
        if name == "Q4_K":
            some = random.integers(0, 256, (64, columns // 256, 144), numpy.uint8)
            some[..., :4] = numpy.array([1e-4, 7.5e-4], numpy.float16).view(numpy.uint8)
        else:
            some = gguf.quantize(random.normal(0, 0.02, (64, columns)).astype(numpy.float32), kind)
        return numpy.tile(some.reshape(64, -1), (rows // 64, 1)), kind

    layers = range(sizes.layers)
    matrices = {f"blk.{i}.{name}": shape for i in layers for name, shape in sizes.matrices().items()}
    tables = dict.fromkeys(["token_embd", "output"][: 2 - sizes.is_tied], (sizes.vocabulary, sizes.width))
    for name, shape in (matrices | tables).items():
        values, kind = matrix(*shape)
        writer.add_tensor(f"{name}.weight", values, raw_dtype=kind)
    for name in ["output", *(f"blk.{i}.{part}" for i in layers for part in ("attn", "ffn"))]:
        writer.add_tensor(f"{name}_norm.weight", numpy.ones(sizes.width, numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_cpp_speeds(device: str, llama_bench: str, sizes: Sizes, element: str) -> list[float]:
    """With its flash attention or without, whichever is faster."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model.gguf"
        write_gguf(path, sizes, element)
        where = ["-ngl", 99] if device == "gpu" else ["-t", device]

        def best_speed(*test: object) -> float:
            command = [llama_bench, "-m", path, *where, "-r", 3, "-fa", "0,1", "-o", "json", *test]
            output = subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout
            return max(float(median(result["samples_ts"])) for result in json.loads(output))

        return [best_speed("-p", PROMPT, "-n", 0), best_speed("-p", 0, "-n", GENERATED, "-d", PROMPT)]


def against_llama_cpp(device: str, llama_bench: str, cases: list[str]) -> None:
    theirs = cache(llama_cpp_speeds)
    for case in cases:
        model, element, *path = case.split("/")
        backend, threads = ("opencl", "0") if device == "gpu" else ("cpu", device)
        with quoin(backend, element, threads, *MODELS[model], path="".join(path)) as ours:
            rounds = [ours()]
            peer = theirs(device, llama_bench, MODELS[model], element)
            rounds += [ours(), ours()]
        for i, phase in enumerate(("prompt", "generation")):
            name = f"{'gpu' if device == 'gpu' else f'cpu/{device}'}/llama.cpp/{case}/{phase}"
            report(name, "tokens/s", median(each[i] for each in rounds), {"llama.cpp": peer[i]})


def against_memory() -> None:
    import torch

    def seconds(work: Callable[[], object], runs: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(runs):
            work()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / runs

    print(f"# gpu: {torch.cuda.get_device_name()}; PyTorch {torch.__version__}")
    torch.set_grad_enabled(False)
    block = torch.ones(1 << 30, device="cuda")

    def read_speed() -> list[float]:
        return [block.nbytes / seconds(block.sum, 10)]

    read_speed()
    idle = torch.cuda.mem_get_info()[0]
    with quoin("opencl", "q4_0", 0, *Sizes(64, 64, 64, 1, 1, 1, 1)):
        free_before = torch.cuda.mem_get_info()[0]
    print(f"# GB that the driver takes for any process, and that are not counted: {(idle - free_before) * 1e-9:.2f}")
    with quoin("opencl", "bfloat16", 0, *LLAMA_7B) as ours:
        used = free_before - torch.cuda.mem_get_info()[0]
        mine, peer = medians(ours, read_speed, 5)
    layer_bytes = 2 * LLAMA_7B.layers * sum(rows * columns for rows, columns in LLAMA_7B.matrices().values())
    table_bytes = 2 * LLAMA_7B.vocabulary * LLAMA_7B.width
    cache_bytes_per_token = 4 * LLAMA_7B.layers * LLAMA_7B.width
    read_per_token = layer_bytes + table_bytes + cache_bytes_per_token * (PROMPT + GENERATED // 2)
    needed = layer_bytes + 2 * table_bytes + cache_bytes_per_token * (PROMPT + GENERATED)
    report("gpu/llama/generation", "tokens/s", mine[1], {"read": peer[0] / read_per_token})
    report("gpu/llama/memory", "GB", used * 1e-9, {"weights and cache": needed * 1e-9})
    with quoin("opencl", "q4_0", 0, *LLAMA_7B):
        used = free_before - torch.cuda.mem_get_info()[0]
    needed = (layer_bytes + 2 * table_bytes) * 9 // 32 + cache_bytes_per_token * (PROMPT + GENERATED)
    report("gpu/llama/q4_0/memory", "GB", used * 1e-9, {"weights and cache": needed * 1e-9})
    print(f"# builds and device allocations while generating: {mine[2]:.0f}")


def first_token() -> None:
    """With nothing in quoin's cache or in NVIDIA's."""
    for element in ("half", "q4_0"):
        with tempfile.TemporaryDirectory() as cache_folder:
            command = [sys.argv[1], "opencl", element, "0", *map(str, MODELS["1B"])]
            cold = os.environ | {"QUOIN_CACHE_DIR": cache_folder, "CUDA_CACHE_PATH": f"{cache_folder}/driver"}
            speed = subprocess.run(command, input="\n", text=True, capture_output=True, env=cold, check=True).stdout.split()[0]
        print(f"# seconds to the first token of 1B/{element}, with empty caches: {PROMPT / float(speed):.1f}")


if __name__ == "__main__":
    if sys.argv[2:] == ["gpu"]:
        against_memory()
        first_token()
    elif len(sys.argv) > 4:
        against_llama_cpp(sys.argv[2], sys.argv[3], sys.argv[4:])
    else:
        sys.exit(__doc__)
