"""The sweep's cases: how each operation's shapes and layouts are drawn, and a fixed list of hard ones."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Shape = Sequence[int]


@dataclass(frozen=True)
class Operand:
    shape: Shape
    strides: Shape
    offset: int = 0
    note: str = ""

    def __str__(self) -> str:
        return "x".join(map(str, self.shape)) + self.note

    def span(self) -> int:
        return self.offset + 1 + sum((extent - 1) * stride for extent, stride in zip(self.shape, self.strides))


@dataclass(frozen=True)
class Case:
    name: str
    element: str
    settings: Shape
    operands: Sequence[Operand]

    def __str__(self) -> str:
        return f"{self.name}/{self.element}/{','.join(map(str, self.settings))}/{' '.join(map(str, self.operands))}"

    def request(self) -> str:
        lists = [self.settings] + [each for x in self.operands for each in (x.shape, x.strides, [x.offset])]
        return " ".join([self.name, self.element] + [str(number) for each in lists for number in (len(each), *each)])


def dense(*shape: int, order: Shape = ()) -> Operand:
    """`order` has the axes as they lie in memory, outermost first."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(order or range(len(shape))):
        strides[axis], step = step, step * shape[axis]
    return Operand(shape, strides, 0, f":order{''.join(map(str, order))}" if list(order) != sorted(order) else "")


ELEMENTWISE = ["copy", "cast", "exp", "tanh", "gelu", "add", "swiglu", "where", "triu", "pad"]
REDUCTIONS = ["sum", "amax", "variance", "logsumexp", "l2norm"]
ROWS = ["softmax", "log_softmax", "argmax", "argmin", "l2_normalize", "rms_norm", "layer_norm"]
ALONG_AN_AXIS = ROWS + ["cumsum", "sort", "top_k", "flip", "concat", "gather", "take_along_axis", "scatter"]
IMAGES = ["conv", "max_pool", "average_pool", "group_norm"]
OPERATIONS = ELEMENTWISE + REDUCTIONS + ALONG_AN_AXIS + IMAGES + ["rotary", "linear"] + 3 * ["gemm", "attention"]


def row_case(name: str, element: str, axis: int, x: Operand) -> Case:
    factors = {"rms_norm": 1, "layer_norm": 2}.get(name, 0)
    return Case(name, element, [axis], [x] + factors * [dense(*x.shape[axis:])])


class Draws:
    """Tensors have up to `largest` elements, and products up to `work` multiplications."""

    def __init__(self, seed: int, largest: int, work: float) -> None:
        self.random = random.Random(seed)
        self.largest = largest
        self.work = work

    def number(self, low: float, high: float) -> int:
        """Even in its logarithm. Half are round, as most are in models."""
        value = math.exp(self.random.uniform(math.log(low), math.log(max(low, high))))
        unit = 2 ** max(int(math.log2(value)) - 1, 0) if self.random.random() < 0.5 else 1
        return max(int(value) // unit * unit, 1)

    def shape(self, least_rank: int, largest: int) -> list[int]:
        left, extents = self.number(largest / 64, largest), []
        for _ in range(max(self.random.choice([1, 2, 2, 2, 3, 3, 4]), least_rank) - 1):
            extents.append(self.number(2, left / 2))
            left //= extents[-1]
        return self.random.sample(extents + [max(left, 2)], len(extents) + 1)

    def laid_out(self, *shape: int) -> Operand:
        kind, axis = self.random.random(), self.random.randrange(len(shape))
        if kind < 0.6:
            return dense(*shape)
        if kind < 0.8:
            return dense(*shape, order=self.random.sample(range(len(shape)), len(shape)))
        step, margin = (2, 0) if kind < 0.85 else (1, self.random.choice([1, 3, 8, shape[axis]]))
        strides = list(dense(*(extent * step + margin if i == axis else extent for i, extent in enumerate(shape))).strides)
        offset = margin * strides[axis]
        strides[axis] *= step
        return Operand(shape, strides, offset, f":step{axis}" if step > 1 else f":slice{axis}+{margin}")

    def case(self, name: str) -> Case:
        element = self.random.choices(["float32", "bfloat16", "float16", "float64"], [4, 3, 2, 1])[0]
        if name in ("gemm", "linear"):
            return self.product(name, element)
        if name in ("attention", "rotary"):
            return self.heads(name, element)
        if name in IMAGES:
            return self.image(name, element)
        shape = self.shape(2 if name == "triu" else 1, self.largest // (8 if name in ("sort", "top_k", "scatter") else 1))
        x, axis = self.laid_out(*shape), self.random.randrange(len(shape))
        if name in ("add", "swiglu", "where"):
            other = [1 if self.random.random() < 0.25 else extent for extent in shape]
            return Case(name, element, [], [x, self.laid_out(*other)])
        if name == "pad":
            return Case(name, element, [self.random.randrange(3) * (extent > 8) for extent in shape], [x])
        if name in ELEMENTWISE:
            return Case(name, element, [], [x])
        if name in REDUCTIONS:
            return Case(name, element, [i for i in range(len(shape)) if i == axis or self.random.random() < 0.25], [x])
        count = self.number(shape[axis] / 4, shape[axis])
        part = shape[:axis] + [count] + shape[axis + 1 :]
        if name == "top_k":
            return Case(name, element, [axis, self.number(1, min(shape[axis], 1000))], [x])
        if name == "concat":
            return Case(name, element, [axis], [x, self.laid_out(*part)])
        if name in ("gather", "take_along_axis", "scatter"):
            return Case(name, element, [axis], [x, dense(count) if name == "gather" else dense(*part)] + [dense(*part)] * (name == "scatter"))
        return row_case(name, element, axis, x)

    def product(self, name: str, element: str) -> Case:
        while True:
            m, n, k = (1 if self.random.random() < 0.1 else self.number(2, self.random.choice([2**13, 2**13, 2**22])) for _ in range(3))
            batch = [self.number(2, 2**16)] if name == "gemm" and self.random.random() < 0.35 else []
            size, work = math.prod(batch) * max(m * k, k * n, m * n), math.prod(batch) * m * n * k
            if k > 1 and size <= self.largest and work <= self.work and (size > self.largest / 64 or work > self.work / 64):
                break
        if name == "linear":
            return Case(name, element, [], [self.laid_out(m, k), dense(n, k), dense(n)])
        return Case(name, element, [], [self.laid_out(*batch, m, k), self.laid_out(*(batch if self.random.random() < 0.75 else []), k, n)])

    def heads(self, name: str, element: str) -> Case:
        while True:
            batch, shared, group = self.number(1, 64), self.number(1, 32), self.random.choice([1, 1, 4, 8])
            size, keys = self.random.choice([32, 64, 64, 80, 96, 128, 128, 128, 160, 256]), self.number(64, 32768)
            queries = keys if name == "rotary" or self.random.random() < 0.6 else self.number(1, 32)
            elements = batch * shared * size * max(keys, group * queries)
            work = 0 if name == "rotary" else 2 * batch * shared * group * queries * keys * size
            if elements <= self.largest and work <= self.work and (elements > self.largest / 64 or work > self.work / 64):
                break
        order = self.random.choice([(0, 1, 2, 3), (0, 2, 1, 3)])
        q, k = dense(batch, shared * group, queries, size, order=order), dense(batch, shared, keys, size, order=order)
        if name == "rotary":
            return Case(name, element, [], [q, dense(keys, size // 2), dense(keys, size // 2)])
        kind = self.random.choice(["all", "padded"] + ["causal", "causal", "window"] * (queries == keys))
        settings = [int(kind in ("causal", "window")), self.number(16, keys) * (kind == "window"), int(kind == "padded")]
        return Case(name, element.replace("float64", "bfloat16"), settings, [q, k, k] + [dense(batch, 1, 1, 1)] * (kind == "padded"))

    def image(self, name: str, element: str) -> Case:
        while True:
            batch, channels, outputs, side = self.number(1, 64), 8 * self.number(1, 128), 8 * self.number(1, 128), self.number(7, 256)
            window, stride = self.random.choice([1, 3, 3, 5] if name == "conv" else [2, 3]), self.random.choice([1, 1, 2])
            size = batch * channels * side * side
            if self.largest / 64 < size <= self.largest and (name != "conv" or size * outputs * window**2 <= self.work):
                break
        order = self.random.choice([(0, 1, 2, 3), (0, 2, 3, 1)])
        x = dense(batch, channels, side, side, order=order)
        if name == "group_norm":
            return Case(name, element, [self.random.choice([1, 8, channels // 4])], [x, dense(channels), dense(channels)])
        if name != "conv":
            return Case(name, element, [window, stride], [x])
        groups = channels if window > 1 and self.random.random() < 0.2 else 1
        weight = dense(channels if groups > 1 else outputs, channels // groups, window, window, order=order)
        return Case(name, element, [stride, window // 2, groups], [x, weight])

    def cases(self, count: int) -> Iterator[Case]:
        """Every operation has its turn before any has another."""
        for begin in range(0, count, len(OPERATIONS)):
            yield from map(self.case, self.random.sample(OPERATIONS, min(len(OPERATIONS), count - begin)))


def fixed_cases(is_gpu: bool) -> Iterator[Case]:
    """Shapes that have been cliffs, or that real models have."""
    size = 100_000_000 if is_gpu else 16_000_000
    for element in ("float32", "bfloat16"):
        for name in ROWS:
            for length in (4, 50, 128, 1000, 4096, 50_257, size):
                yield row_case(name, element, 1, dense(size // length, length))
            for length in (4, 4096, size // 16):
                columns = dense(size // length, length, order=(1, 0))
                yield row_case(name, element, 1, columns) if name.endswith("_norm") else row_case(name, element, 0, dense(length, size // length))
        yield Case("swiglu", element, [], 2 * [dense(size // 4096, 4096)])
    scale = 1 if is_gpu else 8
    for a, b in [((10**7 // scale, 16), (16, 1)), ((4 * 10**6 // scale, 64), (64, 1)), ((2048 // scale, 1, 128), (2048 // scale, 128, 4096)), ((2048 // scale, 1, 4096), (2048 // scale, 4096, 128)), ((10**6, 4, 4), (10**6, 4, 1))]:
        yield Case("gemm", "float32", [], [dense(*a), dense(*b)])
    for side in () if is_gpu else (4, 8, 16, 32, 64, 128, 1024):
        yield from (Case("gemm", element, [], 2 * [dense(side, side)]) for element in ("float32", "bfloat16"))
    # Batch, heads, heads of keys, queries, keys, head size; causal, window, padded.
    for batch, heads, shared, queries, keys, head, *settings in [
        (1, 32, 8, 8192 // scale, 8192 // scale, 128, 1, 0, 0),
        (1, 8, 8, 8192 // min(scale, 2), 8192 // min(scale, 2), 64, 1, 512, 0),
        (64 // scale, 12, 12, 384, 384, 64, 0, 0, 1),
        (4 // min(scale, 4), 12, 12, 1500, 1500, 64, 0, 0, 0),
        (1, 32, 8, 1, 32_768 // scale, 128, 0, 0, 0),
        (32 // scale, 32, 8, 1, 4096, 128, 0, 0, 0),
        (1, 32, 8, 8, 16_384 // scale, 128, 0, 0, 0),
        (1, 8, 8, 4096 // scale, 4096 // scale, 256, 1, 0, 0),
        (256 // scale, 6, 6, 49, 49, 32, 0, 0, 0),
    ]:
        operands = [dense(batch, heads, queries, head)] + 2 * [dense(batch, shared, keys, head)] + [dense(batch, 1, 1, 1)] * settings[2]
        yield from (Case("attention", element, settings, operands) for element in ("float32", "bfloat16"))
