"""Holds examples/llama to what record.py recorded from transformers, on both backends.

check.py LLAMA               the tiny models, damaged copies of them, and a short run of SmolLM2
check.py LLAMA MODEL RECORD  one model
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

HERE = Path(__file__).resolve().parent
SHARD = "model-00002-of-00002.safetensors"


def run(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.argv[1], *map(str, arguments)], capture_output=True, text=True, check=False)


def check_model(folder: Path, record: Path, backends: tuple[str, ...] = ("cpu", "opencl")) -> None:
    for case in json.loads(record.read_bytes()):
        for backend in backends:
            with tempfile.TemporaryDirectory() as scratch:
                saved = Path(scratch) / "logits.npy"
                ids = ",".join(map(str, case["ids"]))
                result = run(folder, "--ids", ids, "--tokens", len(case["following"]), "--backend", backend, "--logits", saved)
                assert result.returncode == 0, result.stderr
                error = numpy.abs(numpy.load(saved)[:: case["logit_step"]] - case["logits"]).max()
            print(f"{record.stem}, {len(case['ids'])} tokens, {backend}: logits within {error:.1e}")
            assert error <= 1e-3
            assert result.stdout == ",".join(map(str, case["following"])) + "\n", result.stdout


def edited_copy(scratch: str, edit: Callable[[Path], object]) -> Path:
    folder = Path(shutil.copytree(HERE / "sharded-llama3", Path(scratch) / "model"))
    edit(folder)
    return folder


def with_fields(**fields: object) -> Callable[[Path], object]:
    def edit(folder: Path) -> None:
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_bytes()) | fields), encoding="utf-8-sig")

    return edit


def cutting(name: str, length: int) -> Callable[[Path], object]:
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:length])


def check_version_4_config() -> None:
    scaling = json.loads((HERE / "sharded-llama3/config.json").read_bytes())["rope_parameters"]
    edit = with_fields(rope_parameters=None, rope_theta=scaling.pop("rope_theta"), rope_scaling=scaling)
    with tempfile.TemporaryDirectory() as scratch:
        check_model(edited_copy(scratch, edit), HERE / "sharded-llama3.json", ("cpu",))


def check_refusals() -> None:
    faults: list[tuple[Callable[[Path], object], str]] = [
        (lambda folder: (folder / "config.json").unlink(), "config.json: there is no such file"),
        (lambda folder: (folder / SHARD).unlink(), f"{SHARD}: there is no such file"),
        (lambda folder: (folder / SHARD).write_text("version https://git-lfs"), f"{SHARD}: it is not a safetensors"),
        (cutting(SHARD, -1), f"{SHARD}: it is cut off"),
        (cutting(SHARD, 20), f"{SHARD}: it is cut off in its header"),
        (cutting("config.json", 50), "config.json: it is damaged"),
        (with_fields(model_type="gpt2"), 'config.json: model_type is "gpt2"'),
        (with_fields(model_type="qwen2", use_sliding_window=True), "config.json: use_sliding_window is true"),
        (with_fields(attention_bias=True), "config.json: attention_bias is true"),
        (with_fields(rope_scaling={"type": "dynamic"}), 'config.json: type is "dynamic"'),
        (with_fields(hidden_size="wide"), 'config.json: hidden_size is "wide"'),
        (with_fields(intermediate_size=41), "but config.json makes it [41, 32]"),
        (lambda folder: (folder / SHARD).write_bytes((folder / SHARD).read_bytes()[:-2] + b"\xff\x7f"), "logits are not finite"),
        (with_fields(num_hidden_layers=3), "index.json: it has no tensor model.layers.2"),
    ]
    for edit, words in faults:
        with tempfile.TemporaryDirectory() as scratch:
            result = run(edited_copy(scratch, edit), "--ids", "1,2")
        assert (result.returncode, result.stdout) == (1, "") and words in result.stderr, (words, result)
    for bad in (["--ids", "64"], ["--ids", "1,,2"], ["--ids", "1", "--type", "int"], ["--tokens"], []):
        result = run(HERE / "tied-yarn", *bad)
        assert result.returncode == 2 and "usage:" in result.stderr, result


def logits_with(edit: Callable[[Path], object], ids: list[int], backend: str = "cpu") -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch) / "logits.npy"
        result = run(edited_copy(scratch, edit), "--ids", ",".join(map(str, ids)), "--tokens", 1, "--logits", saved, "--backend", backend)
        assert result.returncode == 0, result.stderr
        return numpy.load(saved)


def renaming(old: str, new: str, **fields: object) -> Callable[[Path], object]:
    def edit(folder: Path) -> None:
        with_fields(**fields)(folder)
        for shard in folder.glob("*.safetensors*"):
            shard.write_bytes(shard.read_bytes().replace(f'"{old}"'.encode(), f'"{new}"'.ljust(len(old) + 2).encode()))

    return edit


def check_config_forms() -> None:
    ids = [i * i % 61 for i in range(90)]
    plain = logits_with(with_fields(), ids)
    assert (logits_with(with_fields(tie_word_embeddings=True), ids) == plain).all(), "a stored lm_head is used"
    embeddings = "model.embed_tokens.weight"
    only_head = logits_with(renaming(embeddings, "unused", tie_word_embeddings=True), ids)

    def head_as_embeddings(folder: Path) -> None:
        renaming(embeddings, "unused", tie_word_embeddings=True)(folder)
        index = folder / "model.safetensors.index.json"
        index.write_text(index.read_text().replace("lm_head.weight", embeddings))
        for shard in folder.glob("*.safetensors"):
            whole = shard.read_bytes()
            end = 8 + int.from_bytes(whole[:8], "little")
            header = whole[8:end].replace(b"lm_head.weight", embeddings.encode())
            shard.write_bytes(len(header).to_bytes(8, "little") + header + whole[end:])

    assert (only_head == logits_with(head_as_embeddings, ids)).all() and (only_head != plain).any()

    scaling = json.loads((HERE / "sharded-llama3/config.json").read_bytes())["rope_parameters"]
    inside = logits_with(with_fields(rope_parameters=scaling | {"original_max_position_embeddings": 8}), ids)
    assert (inside == logits_with(with_fields(original_max_position_embeddings=8), ids)).all() and (inside != plain).any()
    equal, nearly = (logits_with(with_fields(rope_parameters=scaling | {"high_freq_factor": high}), ids) for high in (1, 1 + 1e-9))
    assert (equal == nearly).all() and (equal != plain).any()


def check_sliding_window() -> None:
    # Through two layers, a window of 5 reaches 8 tokens back, and no further.
    ids = [i * i % 61 for i in range(600)]
    for backend in ("cpu", "opencl"):
        as_given, far, near = (
            logits_with(with_fields(model_type="mistral", sliding_window=5), [*ids[:place], 63, *ids[place + 1 :]], backend) for place in (0, 590, 591)
        )
        assert (as_given == far).all() and (as_given != near).any()
    unsaid, usual, none = (
        logits_with(with_fields(model_type="mistral", **window), 7 * ids) for window in ({}, {"sliding_window": 4096}, {"sliding_window": None})
    )
    assert (unsaid == usual).all() and (unsaid != none).any()


def check_prompts() -> None:
    words = {f"w{number}": number for number in range(64)}
    tokenizer = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "padding": {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "w0"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": words, "unk_token": "w10"},
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = edited_copy(scratch, with_fields(model_type="mistral", sliding_window=8, eos_token_id=None))
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        for prompt, ids in (("w5 w6 w7 w8", "5,6,7,8"), ("x " * 44000, ",".join(["10"] * 20))):
            wanted = run(folder, "--ids", ids, "--tokens", 3).stdout.strip().split(",")
            result = run(folder, "--prompt", prompt, "--tokens", 3)
            assert result.stdout.split() == [f"w{number}" for number in wanted], result.stderr
        command = [sys.argv[1], str(folder), "--prompt", "w5", "--tokens", "100000"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as closed:
            assert closed.stdout is not None and closed.stderr is not None
            closed.stdout.close()
            assert closed.stderr.read() == b""


def check_real_model() -> None:
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.safetensors"]))
    check_model(folder, HERE / "SmolLM2-135M-Instruct.json")
    for element in ("half", "bfloat16"):
        result = run(folder, "--prompt", "The capital of France is", "--tokens", 2, "--type", element)
        assert result.stdout == " Paris.\n", result


if __name__ == "__main__":
    if len(sys.argv) > 2:
        check_model(Path(sys.argv[2]), Path(sys.argv[3]))
    else:
        for name in ("sharded-llama3", "tied-yarn"):
            check_model(HERE / name, HERE / f"{name}.json")
        for name in ("qwen2", "qwen3", "qwen3-moe", "mixtral"):
            check_model(HERE / name, HERE / f"{name}.json", ("cpu", "opencl") if name == "qwen3-moe" else ("cpu",))
        for file in sorted(HERE.glob("*.gguf")):
            check_model(file, file.with_suffix(".json"), ("cpu",))
        check_version_4_config()
        check_refusals()
        check_config_forms()
        check_sliding_window()
        check_prompts()
        check_real_model()
