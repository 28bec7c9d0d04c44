"""Times the model of examples/llama against its peers, in turns, with random weights.

model_speed.py MODEL_SPEED gpu                      attention against PyTorch; Llama 2 7B's shape against memory
model_speed.py MODEL_SPEED cpu THREADS LLAMA_BENCH  SmolLM2-135M's shape, against llama.cpp; needs gguf

It prints the lines that `benchmark` does.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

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
SMOL = Sizes(49152, 576, 1536, 30, 9, 3, 1)


@contextmanager
def quoin(*arguments: object) -> Iterator[Round]:
    command = [sys.argv[1], *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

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
    kind = gguf.GGMLQuantizationType.F16 if element == "half" else gguf.GGMLQuantizationType.BF16
    random = numpy.random.default_rng(1)
    layers = range(sizes.layers)
    matrices = {f"blk.{i}.{name}": shape for i in layers for name, shape in sizes.matrices().items()}
    for name, shape in (matrices | {"token_embd": (sizes.vocabulary, sizes.width)}).items():
        values = random.uniform(-0.03, 0.03, shape).astype(numpy.float32)
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)
    for name in ["output", *(f"blk.{i}.{part}" for i in layers for part in ("attn", "ffn"))]:
        writer.add_tensor(f"{name}_norm.weight", numpy.ones(sizes.width, numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def against_llama_cpp(threads: str, llama_bench: str, element: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, quoin("cpu", element, threads, *SMOL) as ours:
        path = Path(scratch) / "model.gguf"
        write_gguf(path, SMOL, element)

        def best_speed(*test: object) -> float:
            """With its flash attention or without, whichever is faster."""
            command = [llama_bench, "-m", path, "-t", threads, "-r", 1, "-fa", "0,1", "-o", "json", *test]
            output = subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout
            return max(float(result["avg_ts"]) for result in json.loads(output))

        def theirs() -> list[float]:
            return [best_speed("-p", PROMPT, "-n", 0), best_speed("-p", 0, "-n", GENERATED, "-d", PROMPT)]

        mine, peer = medians(ours, theirs, 3)
    for i, phase in enumerate(("prompt", "generation")):
        report(f"cpu/{threads}/llama/{element}/{phase}", "tokens/s", mine[i], {"llama.cpp": peer[i]})


def against_pytorch() -> None:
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
    q, k, v = torch.rand(3, 4, 32, 4096, 128, device="cuda", dtype=torch.bfloat16) * 2 - 1

    def their_attention() -> list[float]:
        def attend() -> object:
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)

        attend()
        return [2e-12 * q.numel() * 4096 / seconds(attend, 20)]

    with quoin("attention") as ours:
        mine, peer = medians(ours, their_attention, 7)
    report("gpu/attention", "TFLOP/s", mine[0], {"PyTorch": peer[0]})

    block = torch.ones(1 << 30, device="cuda")

    def read_speed() -> list[float]:
        return [block.nbytes / seconds(block.sum, 10)]

    read_speed()
    free_before = torch.cuda.mem_get_info()[0]
    with quoin("opencl", "bfloat16", 0, *LLAMA_7B) as ours:
        used = free_before - torch.cuda.mem_get_info()[0]
        mine, peer = medians(ours, read_speed, 5)
    layer_bytes = 2 * LLAMA_7B.layers * sum(rows * columns for rows, columns in LLAMA_7B.matrices().values())
    table_bytes = 2 * LLAMA_7B.vocabulary * LLAMA_7B.width
    cache_bytes_per_token = 4 * LLAMA_7B.layers * LLAMA_7B.width
    read_per_token = layer_bytes + table_bytes + cache_bytes_per_token * (PROMPT + GENERATED // 2)
    needed = layer_bytes + 2 * table_bytes + cache_bytes_per_token * (PROMPT + GENERATED)
    report("gpu/llama/prompt", "tokens/s", mine[0], {})
    report("gpu/llama/generation", "tokens/s", mine[1], {"read": peer[0] / read_per_token})
    report("gpu/llama/memory", "GB", used * 1e-9, {"weights and cache": needed * 1e-9})
    print(f"# builds and device allocations while generating: {mine[2]:.0f}")


if __name__ == "__main__":
    if sys.argv[2:] == ["gpu"]:
        against_pytorch()
    elif len(sys.argv) == 5 and sys.argv[2] == "cpu":
        for each in ("half", "bfloat16"):
            against_llama_cpp(sys.argv[3], sys.argv[4], each)
    else:
        sys.exit(__doc__)
