"""Redraws the tables and the chart of docs/performance.md from benchmarks/results/*.tsv."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from matplotlib import pyplot

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/performance.md"
BEST_PEER = "OpenBLAS|oneDNN|Eigen"


@dataclass(frozen=True)
class Row:
    """The contests that match a pattern, each against the fastest peer that matches another."""

    label: str
    contests: str
    peer: str


@dataclass(frozen=True)
class Outcome:
    contest: str
    ratio: float
    speed: float  # quoin's


GPU_GEMM = [
    Row("16-bit, large and aligned", "/gemm/(half|bfloat16)/(?!4095|1024)", "cuBLAS"),
    Row("the same, on other shapes", "other-gemm/", "cuBLAS"),
    Row("16-bit, 1024³", "gemm/(half|bfloat16)/1024", "cuBLAS"),
    Row("16-bit, unaligned", "gemm/(half|bfloat16)/4095", "cuBLAS"),
    Row("16-bit, `mma.sync` forced", "-mma/", "cuBLAS"),
    Row("float, `Precision::tf32`", "gemm/tf32/", "cuBLAS"),
    Row("float, `Precision::split`", "gemm/split/", "cuBLAS"),
    Row("float", "gemm/float/", "cuBLAS"),
    Row("double", "gemm/double/", "cuBLAS"),
]
GPU_OTHERS = [
    Row("float", "gemm/float/", "CLBlast"),
    Row("double", "gemm/double/", "CLBlast"),
    Row("1 to 64 rows, 16-bit", "thin/(half|bfloat16)/", "cuBLAS"),
    Row("1 to 64 rows, float", "thin/float/", "cuBLAS"),
    Row("skinny float", "skinny/float/", "cuBLAS"),
    Row("complex float", "gemm/complex<float>/", "CLBlast"),
    Row("complex double", "gemm/complex<double>/", "CLBlast"),
    Row("packed B, 1 to 512 rows", "packed/", "quoin plain"),
]
GPU_OPERATIONS = [
    Row("attention, models' shapes", "gpu/attention/", "PyTorch"),
    Row("attention, 24 drawn shapes", "gpu/other-attention/", "PyTorch"),
    Row("concat", "memory/.*/concat", "copy"),
    Row("`l2norm`", "memory/.*/l2norm", "copy"),
    Row("`l2_normalize`", "l2_normalize/rows", "copy"),
    Row("rotary", "memory/.*/rotary", "copy"),
    Row("`add`, `swiglu`", "memory/.*/(add|swiglu)", "copy"),
    Row("`rms_norm`, `softmax`", "memory/.*/(rms_norm|softmax)", "copy"),
    Row("`exp`, `fuse`, reductions, `layer_norm`", "memory/.*/formula/", "copy"),
    Row("the same kinds, on awkward shapes", "memory/.*/awkward/", "copy"),
    Row("quantised, 1 row, `quantize_input`", "quantized/rounded/1/", "copy"),
    Row("the same, 4 and 8 rows", "quantized/rounded/[48]/", "copy"),
    Row("quantised, 1 row, exact", "quantized/exact/", "copy"),
    Row("a call on tiny tensors", "tiny/", "launch"),
]
GPU_ARRAYS = [
    Row("`top_k`, `sort`, `cumsum`", "array/order/", "PyTorch"),
    Row("the same, on other shapes", "array/other-order/", "PyTorch"),
    Row("ResNet-50's convolutions, batch 1", "array/conv/1/", "cuDNN"),
    Row("the same, batch 64", "array/conv/64/", "cuDNN"),
    Row("other convolutions", "array/other-conv/", "cuDNN"),
    Row("`embed`", "array/embed/", "PyTorch"),
    Row("`classify`", "array/classify/", "PyTorch"),
]
CPU = [
    Row("float GEMM", "gemm/float/", "OpenBLAS"),
    Row("float GEMM", "gemm/float/", BEST_PEER),
    Row("double GEMM", "gemm/double/", BEST_PEER),
    Row("half GEMM", "gemm/half/", "quoin float"),
    Row("bfloat16 GEMM", "gemm/bfloat16/", "quoin float"),
    Row("bfloat16 GEMM on AMX", "gemm/bfloat16/", "oneDNN"),
    Row("complex GEMM", "gemm/complex", "OpenBLAS"),
    Row("packed B, 1 to 512 rows", "packed/", "quoin plain"),
    Row("packed B, 8 to 64 rows", "packed/float/(8|16|32|64)x", "OpenBLAS"),
    Row("4³ to 128³, alone", r"small/float/\d+x", "OpenBLAS"),
    Row("4³ to 128³, batches of 64", r"small/float/64\*", "OpenBLAS"),
    Row("1 to 16 rows", "thin/float/", "OpenBLAS"),
    Row("1 row", "thin/float/", "read"),
    Row("1 row, 16-bit", "thin/(half|bfloat16)/1x", "quoin float"),
    Row("`l2norm`, 16 KB to 512 MB", "/norm/", "snrm2"),
    Row("`l2norm`, 512 MB", "/norm/float/134217728", "read"),
    Row("`l2norm`", "memory/.*/l2norm", "copy"),
    Row("`l2_normalize`", "l2_normalize", "copy"),
    Row("concat", "concat", "copy"),
    Row("rotary", "rotary", "copy"),
    Row("`add`, `swiglu`", "/(add|swiglu)", "copy"),
    Row("`rms_norm`, `softmax`", "/(rms_norm|softmax)", "copy"),
    Row("cast", "cast", "copy"),
    Row("transpose", "transpose$", "copy"),
    Row("`exp`, `fuse`, reductions, `layer_norm`: float", "float/formula/", "copy"),
    Row("the same in bfloat16", "bfloat16/formula/", "copy"),
    Row("`fuse`", "array/fuse", "NumPy"),
    Row("awkward shapes", "array/awkward/", "NumPy"),
    Row("`top_k`, `sort`, `cumsum`", "array/order/", "NumPy"),
    Row("the same, on other shapes", "array/other-order/", "NumPy"),
    Row("ResNet-50's convolutions, batch 1", "array/conv/1/", "oneDNN"),
    Row("the same, batch 64", "array/conv/64/", "oneDNN"),
    Row("other convolutions", "array/other-conv/", "oneDNN"),
    Row("`embed`", "array/embed/", "onnxruntime"),
    Row("`classify`", "array/classify/", "onnxruntime"),
    Row("quantised, 1 row, `quantize_input`", "quantized/rounded/1/", "read"),
    Row("the same, 4 and 8 rows", "quantized/rounded/[48]/", "read"),
    Row("quantised, 1 row, exact", "quantized/exact/", "read"),
]
MODEL = [
    Row("generation, tokens a second", "llama/generation", "read"),
    Row("device memory, GB", "llama/memory", "weights and cache"),
    Row("the same in q4_0", "llama/q4_0/memory", "weights and cache"),
]


def outcomes(results: str, row: Row, scope: str = "") -> list[Outcome]:
    speeds: dict[str, float] = {}
    ratios: dict[str, float] = {}
    text = (ROOT / "benchmarks/results" / f"{results}.tsv").read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    for line in csv.DictReader(lines, delimiter="\t"):
        contest = line["contest"]
        if not (re.search(row.contests, contest) and re.match(scope, contest)):
            continue
        if line["contestant"] == "quoin":
            speeds[contest] = float(line["speed"])
        elif re.fullmatch(row.peer, line["contestant"]):
            ratios[contest] = min(float(line["quoin's ratio"]), ratios.get(contest, float("inf")))
    return [Outcome(contest, ratio, speeds[contest]) for contest, ratio in ratios.items()]


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [header, ["---"] * len(header), *rows])


def gpu_table(results: str, cases: list[Row]) -> str:
    rows = []
    for row in cases:
        found = outcomes(results, row)
        lowest = min(found, key=lambda each: each.ratio)
        where = "/".join(lowest.contest.split("/")[2:])
        mean = geometric_mean(each.ratio for each in found)
        top = f"{max(each.speed for each in found) / 1000:.0f}" if "gemm" in lowest.contest.split("/")[1] else ""
        rows.append([row.label, row.peer, f"**{mean:.2f}**", f"{lowest.ratio:.2f} `{where}`", top])
    columns = 5 if any(cells[4] for cells in rows) else 4
    return table(["case", "against", "mean", "lowest", "top TFLOP/s"][:columns], [cells[:columns] for cells in rows])


def cpu_table() -> str:
    def cell(found: list[Outcome]) -> str:
        ratios = [each.ratio for each in found]
        return f"{geometric_mean(ratios):.2f} ({min(ratios):.2f})" if ratios else ""

    columns = [("xeon", 1), ("xeon", 16), ("epyc", 1), ("epyc", 2)]
    rows = [
        [row.label, "best peer" if row.peer == BEST_PEER else row.peer]
        + [cell(outcomes(results, row, f"cpu/{threads}/")) for results, threads in columns]
        for row in CPU
    ]
    return table(["case", "against", "Xeon, 1 thread", "Xeon, 16", "EPYC, 1", "EPYC, 2"], rows)


def model_table() -> str:
    rows = [
        [row.label, f"{found.speed:.3g}" if found.speed < 100 else f"{found.speed:,.0f}", row.peer, f"**{found.ratio:.2f}**"]
        for row in MODEL
        for found in outcomes("h100", row)
    ]
    return table(["case", "quoin", "against", "ratio"], rows)


def llama_cpp_table() -> str:
    rows = []
    for results, machine in (("h100", "H100"), ("xeon", "Xeon, 16 threads"), ("epyc", "EPYC, 2 threads")):
        prompts, generations = (outcomes(results, Row("", f"/llama.cpp/.*/{phase}", "llama.cpp")) for phase in ("prompt", "generation"))
        for both in zip(prompts, generations):
            case = ", ".join(both[0].contest.split("/llama.cpp/")[1].split("/")[:-1])
            rows.append([machine, case, *(cell for each in both for cell in (f"{each.speed:,.0f}", f"**{each.ratio:.2f}**"))])
    return table(["device", "model", "prompt", "ratio", "generation", "ratio"], rows)


def draw_chart() -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "quoin"})
    figure, axes = pyplot.subplots(figsize=(8, 3.4), layout="constrained")
    for place, row in enumerate(GPU_GEMM):
        ratios = [each.ratio for each in outcomes("h100", row)]
        axes.plot(ratios, [place] * len(ratios), "o", color="tab:blue", alpha=0.4)
        axes.plot([geometric_mean(ratios)], [place], "|", color="black", markersize=18, markeredgewidth=2)
    axes.axvline(1, color="gray", linewidth=1)
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks([0.33, 0.5, 0.75, 1, 1.5, 2, 3], ["0.33", "0.5", "0.75", "1", "1.5", "2", "3"])
    axes.set_yticks(range(len(GPU_GEMM)), [row.label.replace("`", "") for row in GPU_GEMM])
    axes.invert_yaxis()
    axes.set_xlabel("quoin's speed over cuBLAS's on an H100: each shape, and the mean")
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None})


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    on_gpus = {"gpu": gpu_table("h100", GPU_GEMM + GPU_OTHERS), "operations": gpu_table("h100", GPU_OPERATIONS), "arrays": gpu_table("h200", GPU_ARRAYS)}
    for name, body in (on_gpus | {"cpu": cpu_table(), "model": model_table(), "llama.cpp": llama_cpp_table()}).items():
        start, end = f"<!-- {name} table -->", f"<!-- end of {name} table -->"
        page = f"{page[: page.index(start)]}{start}\n{body}\n{page[page.index(end) :]}"
    PAGE.write_text(page, encoding="utf-8")
    draw_chart()
