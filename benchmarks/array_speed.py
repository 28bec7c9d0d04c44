"""Times the array operations against their peers, in turns, once the results agree.

array_speed.py ARRAY_SPEED gpu [PATTERN]      against PyTorch, and cuDNN through it
array_speed.py ARRAY_SPEED THREADS [PATTERN]  against NumPy, oneDNN through PyTorch, and onnxruntime

It prints the lines that `benchmark` does. Models have their real shapes, and random weights.
"""

import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy
import torch
from pairing import Quoin, Timer, Work, in_turns, set_up_torch, timer_of

# The side of the image, channels in and out, the window, the stride and the groups.
RESNET = [(224, 3, 64, 7, 2, 1), (56, 64, 64, 1, 1, 1)]
for stage, (side, width) in enumerate([(56, 64), (28, 128), (14, 256), (7, 512)]):
    RESNET += [(side, width, width, 3, 1, 1), (side, width, 4 * width, 1, 1, 1), (side, 4 * width, width, 1, 1, 1)]
    if stage > 0:
        RESNET += [(2 * side, 2 * width, width, 1, 1, 1), (2 * side, width, width, 3, 2, 1), (2 * side, 2 * width, 4 * width, 1, 2, 1)]
OTHERS = [(112, 128, 128, 3, 1, 1), (35, 48, 64, 5, 1, 1), (64, 320, 320, 3, 1, 1), (81, 96, 192, 3, 2, 1), (56, 144, 144, 3, 1, 144), (14, 384, 384, 7, 1, 384)]

RANDOM = numpy.random.default_rng(1)


@dataclass(frozen=True)
class Contest:
    command: str
    operands: list[Any]
    peer: str
    work: Work
    compared: Callable[[Any], Any] = lambda result: result


def uniform(*shape: int) -> Any:
    return RANDOM.random(shape, numpy.float32) * 2 - 1


def on_gpu(x: Any, element: str = "float") -> Any:
    return torch.as_tensor(x).to("cuda", getattr(torch, element))


def fused() -> Contest:
    a, b, c = (uniform(4096, 8192) for _ in range(3))
    return Contest("fuse float", [a, b, c], "NumPy", lambda: a / (1 + numpy.exp(-b)) + (c - 0.5) * (a + b) / 3 - c)


def added(a: Any, b: Any, transposes: bool) -> Contest:
    first = a.T if transposes else a
    out = numpy.empty(first.shape, numpy.float32)
    return Contest("add float" + " 1" * transposes, [a, b], "NumPy", lambda: numpy.add(first, b, out=out))


def summed(axis: int, *shape: int) -> Contest:
    x = uniform(*shape)
    return Contest(f"sum float {axis}", [x], "NumPy", lambda: x.sum(axis))


def standardised(*shape: int) -> Contest:
    x = uniform(*shape)

    def work() -> Any:
        centred = x - x.mean(-1, keepdims=True)
        return centred / numpy.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)

    return Contest("layer_norm float", [x], "NumPy", work)


def ordered(is_gpu: bool, k: int, *shape: int) -> Contest:
    """Each side gives the values and their indices. NumPy's faster sort is not stable."""
    x = uniform(*shape)
    if is_gpu:
        there = on_gpu(x)
        whole = k == shape[-1]
        return Contest(f"top_k float {k}", [x], "PyTorch", lambda: (there.sort(descending=True, stable=True) if whole else there.topk(k))[0])

    def work() -> Any:
        best = x if k == shape[-1] else numpy.take_along_axis(x, numpy.argpartition(x, -k)[..., -k:], -1)
        return numpy.take_along_axis(best, numpy.argsort(best), -1)[..., ::-1]

    return Contest(f"top_k float {k}", [x], "NumPy", work)


def accumulated(is_gpu: bool, *shape: int) -> Contest:
    x = uniform(*shape)
    given = on_gpu(x) if is_gpu else x
    out = given * 0
    return Contest("cumsum float", [x], "PyTorch" if is_gpu else "NumPy", lambda: (torch if is_gpu else numpy).cumsum(given, -1, out=out))


def convolved(is_gpu: bool, batch: int, side: int, inputs: int, outputs: int, window: int, stride: int, groups: int) -> Contest:
    """With channels last. oneDNN's weights are reordered beforehand."""
    image, weight = uniform(1, inputs, side, side), uniform(outputs, inputs // groups, window, window)
    x, w = ((on_gpu(each, "half") if is_gpu else torch.as_tensor(each)) for each in (image, weight))
    x, w = (each.contiguous(memory_format=torch.channels_last) for each in (x.expand(batch, -1, -1, -1), w))
    sliding = [window // 2] * 2, [stride] * 2, [1, 1], groups
    work: Work = partial(torch.nn.functional.conv2d, x, w, None, stride, window // 2, 1, groups)
    if not is_gpu:
        packed = torch.ops.mkldnn._reorder_convolution_weight(w, *sliding, list(x.shape))
        work = partial(torch.ops.mkldnn._convolution_pointwise, x, packed, None, *sliding, "none", [], "")
    command = f"conv {'half' if is_gpu else 'float'} {batch} {stride}"
    return Contest(command, [image, weight], "cuDNN" if is_gpu else "oneDNN", work, lambda result: result[-1])


class Pooled(torch.nn.Module):  # type: ignore[misc,unused-ignore]
    def __init__(self, bert: Any) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, ids: Any) -> Any:
        mask = ids >= 0
        tokens = self.bert(input_ids=ids.clamp(min=0), attention_mask=mask.long()).last_hidden_state
        return torch.nn.functional.normalize((tokens * mask[..., None]).sum(1))


def modelled(threads: int, folder: Path, name: str, element: str, batch: int) -> Contest:
    transformers: Any = import_module("transformers")

    transformers.logging.disable_progress_bar()
    if name == "embed":
        sizes = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
        stored = transformers.BertModel(transformers.BertConfig(**sizes), add_pooling_layer=False)
        model = Pooled(stored).eval()
        operand = RANDOM.integers(0, 30000, (batch, 128))
        operand[numpy.arange(128) >= numpy.linspace(128, 32, batch)[:, None]] = -1
        x = torch.as_tensor(operand)
    else:
        stored = model = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000)).eval()
        operand = uniform(1, 3, 224, 224)
        x = torch.as_tensor(operand).repeat(batch, 1, 1, 1)
    stored.save_pretrained(folder)
    command = f"{name} {element} {batch}"
    if threads == 0:
        model, x = model.to("cuda", getattr(torch, element)), x.cuda()
        if name == "embed":
            return Contest(command, [operand], "PyTorch", lambda: model(x))
        x = x.to(getattr(torch, element), memory_format=torch.channels_last if element == "half" else torch.contiguous_format)
        model = model.to(memory_format=torch.channels_last) if element == "half" else model
        return Contest(command, [operand], "PyTorch", lambda: model(x).logits, lambda result: result[-1])

    import onnxruntime

    torch.onnx.export(model, (x,), folder / "model.onnx", input_names=["x"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    return Contest(command, [operand], "onnxruntime", lambda: session.run(None, {"x": x.numpy()})[0], lambda result: result if name == "embed" else result[-1])


def contests(threads: int, folder: Path) -> Iterator[tuple[str, Callable[[], Contest]]]:
    is_gpu = threads == 0
    if not is_gpu:
        yield "fuse", fused
        yield "awkward/triples", lambda: added(uniform(5_000_000, 3), uniform(3), False)
        yield "awkward/transposed", lambda: added(uniform(4000, 6000), uniform(6000, 4000), True)
        yield "awkward/sum/columns", partial(summed, 0, 8192, 4096)
        yield "awkward/sum/row", partial(summed, 0, 100_000_000)
        yield "awkward/sum/fours", partial(summed, 1, 10_000_000, 4)
        yield "awkward/layer_norm/row", partial(standardised, 100_000_000)
        yield "awkward/layer_norm/fours", partial(standardised, 10_000_000, 4)
    yield "order/top_k", partial(ordered, is_gpu, 50, 128_256)
    yield "order/sort", partial(ordered, is_gpu, 10_000_000, 10_000_000)
    yield "order/cumsum", partial(accumulated, is_gpu, 10_000_000)
    yield "other-order/top_k", partial(ordered, is_gpu, 8, 64, 32_000)
    yield "other-order/sort", partial(ordered, is_gpu, 1000, 3000, 1000)
    yield "other-order/cumsum", partial(accumulated, is_gpu, 3000, 5001)
    for group, shapes, batches in (("conv", RESNET, (1, 64)), ("other-conv", OTHERS, (8,))):
        for batch in batches:
            for shape in shapes:
                yield f"{group}/{batch}/{'-'.join(map(str, shape))}", partial(convolved, is_gpu, batch, *shape)
    for name, batches in (("embed", (1, 32)), ("classify", (1, 64 if is_gpu else 8))):
        for element in ("float", "half") if is_gpu else ("float",):
            for batch in batches:
                yield f"{name}/{element}/{batch}", partial(modelled, threads, folder, name, element, batch)


def timer(contest: Contest, is_gpu: bool) -> Timer:
    """cuDNN's launches are replayed from a graph, so that Python's time is not counted against it."""
    if contest.peer != "cuDNN":
        return timer_of(contest.work, is_gpu)
    graph, each = torch.cuda.CUDAGraph(), 20
    with torch.cuda.graph(graph):
        for _ in range(each):
            contest.work()
    replays = timer_of(graph.replay, is_gpu)
    return lambda runs: replays(-(-runs // each)) / each


def main(program: str, device: str, pattern: str = "") -> None:
    threads = 0 if device == "gpu" else int(device)
    set_up_torch(threads)
    torch.backends.cudnn.benchmark = True
    with tempfile.TemporaryDirectory() as scratch, Quoin(program, threads, Path(scratch)) as ours:
        folder = Path(scratch)
        print(ours.heading)
        for name, make in contests(threads, folder):
            name = f"cpu/{threads}/array/{name}" if threads else f"gpu/array/{name}"
            if not re.search(pattern, name):
                continue
            contest = make()
            for slot, operand in enumerate(contest.operands):
                numpy.save(folder / f"{slot}.npy", operand)
            runs = max(1, int(0.02 / ours(contest.command)))
            result = contest.compared(contest.work())
            error = ours.error_from(result.float().cpu().numpy() if torch.is_tensor(result) else result)
            if not error < (1e-2 if "half" in contest.command else 1e-3):
                sys.exit(f"{name}: quoin and {contest.peer} differ by {error}")
            times = in_turns([(ours, runs), (timer(contest, threads == 0), runs)], 5 if runs > 1 else 3, threads)
            for who, own in zip(("quoin", contest.peer), times):
                print(f"{name}\t{who}\t{1 / own:.5g}\tcalls/s\t{own / times[0]:.3g}\t{error:.2g}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
