"""mutants.py PATH...: puts deliberate faults in a copy of the kernels, one at a time, and fails
unless the short tests catch each. A path is cpu, portable, amx, mma or wgmma; the machine must have it.

Most of them spare small problems, so that it is a test that catches them, and not a self-check.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CPU = "include/quoin/cpu/"


@dataclass(frozen=True)
class Mutant:
    path: str
    fault: str
    file: str
    right: str
    wrong: str


MUTANTS = [
    Mutant("cpu", "a deep tile drops one step of k", CPU + "simd/kernels/gemm_tile.inl",
           "Index step = 0;", "Index step = p.k > 250;"),
    Mutant("cpu", "one operand keeps 16 bits of fraction", CPU + "simd/kernels/gemm_tile.inl",
           "splat(a[r][a_at]);", "splat(R(a[r][a_at] + 96) - 96);"),
    Mutant("cpu", "a few rows drop the end of a long k", CPU + "simd/kernels/gemm_thin.inl",
           "for (; at < k; ++at) add_weighted_rows<1>", "for (; at < k - (k > 250); ++at) add_weighted_rows<1>"),
    Mutant("portable", "a deep tile drops one step of k", "kernels/gemm/portable/gemm_tiled.cl",
           "multiply_step(sums, &steps[1]);", "if (slab != 16) multiply_step(sums, &steps[1]);"),
    Mutant("portable", "deep operands are rounded to half", "kernels/gemm/portable/gemm_thin.cl",
           "value_at(IN, a_pack, step) *",
           "(p->k > 250 ? half_to_float(float_to_half(value_at(IN, a_pack, step))) : value_at(IN, a_pack, step)) *"),
    Mutant("portable", "a few rows drop one step of a long k", "kernels/gemm/portable/gemm_thin.cl",
           "long k = lane * K_RUN;", "long k = (lane == 0 && p.k > 1000 ? LANES : lane) * K_RUN;"),
    Mutant("portable", "many partial sums are joined plainly", "kernels/gemm/gemm_join.cl",
           "add_compensated(&sums[i], &errors[i], value_at(IN, partial, i));", "sums[i] += value_at(IN, partial, i);"),
    Mutant("portable", "attention never carries a long sum", "kernels/attention/portable/attention_tiled.cl",
           "if (IS_LONG && (++blocks", "if (0 && (++blocks"),
    Mutant("portable", "a hidden key's NaN is multiplied", "kernels/attention/portable/attention_tiled.cl",
           "if ((block.y & HIDES) && !(isfinite", "if (0 && !(isfinite"),
    Mutant("cpu", "a rounded row repeats the sum of its first half", CPU + "quantized/kernels.inl",
           "to->sums[1] = to->scale * sums[1];", "to->sums[1] = to->scale * sums[0];"),
    Mutant("portable", "decoding takes the wrong high bits", "kernels/quantized/panels.cl",
           "quad * HIGH_BITS % 8 + second * HIGH_BITS", "quad * HIGH_BITS % 8"),
    Mutant("portable", "a fused norm overflows", "kernels/linear/linear_thin.cl", "squares < 0x1p127f", "true"),
    Mutant("amx", "a deep block drops one step of k", CPU + "gemm/amx.hpp",
           "rows[r] = at + r < k ?", "rows[r] = at + r < k - (k > 250) ?"),
    Mutant("mma", "a deep tile drops one step of k", "kernels/gemm/mma/gemm_mma.cl",
           "min(depth - k, (long)LINE);", "min(depth - k - (depth > 500), (long)LINE);"),
    Mutant("wgmma", "split drops its smallest product", "kernels/gemm/wgmma/gemm_wgmma.cl",
           "for (int term = 0; term < TERMS; ++term) {\n      multiply_slabs",
           "for (int term = 0; term < TERMS; ++term) {\n      if (term != 1) multiply_slabs"),
    Mutant("wgmma", "split takes an infinity", "kernels/gemm/gemm_repack.cl",
           "if (!is_exact) *flag = serial;", ""),
]


def first_failure(copy: Path, mutant: Mutant) -> str | None:
    file = copy / mutant.file
    text = file.read_text(encoding="utf-8")
    assert text.count(mutant.right) == 1, f"{mutant.file} no longer has one `{mutant.right}`"
    file.write_text(text.replace(mutant.right, mutant.wrong), encoding="utf-8")
    for command in ("-P cmake/EmbedKernels.cmake", "--build build --parallel 4 --target quoin_tests properties"):
        subprocess.run(["cmake", *command.split()], cwd=copy, check=True, stdout=subprocess.DEVNULL)
    file.write_text(text, encoding="utf-8")
    backend = "cpu" if mutant.file.startswith(CPU) else "opencl"
    by_folder = {"attention": "attention|sums", "quantized": "quantized|properties", "linear": "quantized|properties"}
    topics = next((topics for folder, topics in by_folder.items() if folder in mutant.file), "gemm|sums|fallback|large")
    tests = subprocess.run(
        ["ctest", "--parallel", "4", "--stop-on-failure", "--output-on-failure", "-R", rf"^{backend}\.({topics})$"],
        cwd=copy / "build", capture_output=True, text=True, check=False)
    assert "the build log" not in tests.stdout, f"the mutant does not build:\n{tests.stdout}"
    failure = re.search(r"^-{79}\n(.*)\n-{79}$", tests.stdout, re.MULTILINE)
    return failure[1] if failure else None


def main() -> int:
    chosen = [mutant for mutant in MUTANTS if mutant.path in sys.argv[1:]]
    if not chosen:
        sys.exit(__doc__)
    survivors = 0
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(ROOT, Path(scratch) / "quoin", ignore=shutil.ignore_patterns(".git", "build", "build-*")))
        subprocess.run(["cmake", "-B", "build", "--log-level=WARNING"], cwd=copy, check=True)
        for mutant in chosen:
            failure = first_failure(copy, mutant)
            survivors += failure is None
            print(f"{mutant.path}, {mutant.fault}:", f"caught by {failure}" if failure else "SURVIVED", flush=True)
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
