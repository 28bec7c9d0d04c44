"""Holds examples/llama to what record.py recorded from transformers, on both backends.

check.py LLAMA               the tiny models, damaged copies of them, a short run of SmolLM2, and MPI
check.py LLAMA MODEL RECORD  one model

SmolLM2 is downloaded, unless the variable SMOLLM2 names its folder.
"""

import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

HERE = Path(__file__).resolve().parent
SHARD = "model-00002-of-00002.safetensors"


def launcher(ranks: int) -> list[str]:
    return [str(HERE.parent / "mpi/launch.sh"), os.environ.get("MPIEXEC", "mpiexec"), "-n", str(ranks)] if ranks > 1 else []


def run(*arguments: object, ranks: int = 1) -> subprocess.CompletedProcess[str]:
    command = [*launcher(ranks), sys.argv[1], *map(str, arguments)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=None if ranks == 1 else 300)


def check_model(folder: Path, record: Path, backends: tuple[str, ...] = ("cpu", "opencl"), ranks: int = 1) -> None:
    for case in json.loads(record.read_bytes()):
        for backend in backends:
            with tempfile.TemporaryDirectory() as scratch:
                saved = Path(scratch) / "logits.npy"
                ids = ",".join(map(str, case["ids"]))
                result = run(folder, "--ids", ids, "--tokens", len(case["following"]), "--backend", backend, "--logits", saved, ranks=ranks)
                assert result.returncode == 0, result.stderr
                error = numpy.abs(numpy.load(saved)[:: case["logit_step"]] - case["logits"]).max()
            print(f"{record.stem}, {len(case['ids'])} tokens, {ranks} x {backend}: logits within {error:.1e}")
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
    for each in (edit, with_fields(rope_scaling={})):
        with tempfile.TemporaryDirectory() as scratch:
            check_model(edited_copy(scratch, each), HERE / "sharded-llama3.json", ("cpu",))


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
        (with_fields(model_type="mistral", layer_types=["full_attention"]), "but must be as long as num_hidden_layers"),
        (with_fields(model_type="mistral", layer_types=2 * ["chunked_attention"]), "of full_attention and sliding_attention"),
        (with_fields(model_type="mistral", layer_types=2 * ["sliding_attention"], sliding_window=None), "config.json: sliding_window is missing"),
        (with_fields(rope_parameters={"full_attention": {"rope_theta": 9}}), "the same for every type of layer"),
        (with_fields(is_causal=False), "config.json: is_causal is false"),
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


def check_layer_types() -> None:
    def logits(*types: str, **fields: object) -> Any:
        """The second layer's attention adds nothing, so only the first's type counts."""

        def edit(folder: Path) -> None:
            with_fields(**{"model_type": "mistral", "sliding_window": 5, "layer_types": [f"{each}_attention" for each in types] or None} | fields)(folder)
            for shard in folder.glob("*.safetensors"):
                whole = bytearray(shard.read_bytes())
                start = 8 + int.from_bytes(whole[:8], "little")
                begin, end = json.loads(whole[8:start]).get("model.layers.1.self_attn.o_proj.weight", {}).get("data_offsets", (0, 0))
                whole[start + begin : start + end] = bytes(end - begin)
                shard.write_bytes(whole)

        return logits_with(edit, [i * i % 61 for i in range(40)])

    sliding, full = logits(), logits(sliding_window=None)
    assert (sliding != full).any()
    assert (logits("sliding", "full") == sliding).all() and (logits("full", "sliding") == full).all()
    assert (logits("full", "sliding", model_type="ministral") == full).all()


def with_metadata(source: Path, path: Path, fields: dict[str, bool | int | float]) -> Path:
    """Puts more keys before a GGUF file's own, with one of padding, so that its tensors stay aligned."""

    def entry(key: str, value: float) -> bytes:
        kind, form = {bool: (7, "?"), int: (4, "I"), float: (6, "f")}[type(value)]
        return struct.pack(f"<Q{len(key)}sI{form}", len(key), key.encode(), kind, value)

    more = b"".join(entry(*field) for field in fields.items())
    more += entry("x" * (32 - (len(more) + len(entry("", 0))) % 32), 0)
    whole = source.read_bytes()
    path.write_bytes(whole[:16] + struct.pack("<Q", struct.unpack("<Q", whole[16:24])[0] + len(fields) + 1) + more + whole[24:])
    return path


def check_gguf_metadata() -> None:
    # llama.cpp reads none of the numbers for this family.
    unread = {"rope.scaling.yarn_attn_factor": 0.5, "rope.scaling.yarn_beta_fast": 2.0, "attention.sliding_window": 5, "attention.causal": True}
    with tempfile.TemporaryDirectory() as scratch:
        source, path = HERE / "tied-yarn.gguf", Path(scratch) / "model.gguf"
        check_model(with_metadata(source, path, {f"llama.{key}": value for key, value in unread.items()}), HERE / "tied-yarn.json", ("cpu",))
        result = run(with_metadata(source, path, {"llama.attention.causal": False}), "--ids", 1)
        assert result.returncode == 1 and "llama.attention.causal is false" in result.stderr, result


def check_prompts() -> None:
    words = {f"w{number}": number for number in range(64)}
    tokenizer = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "padding": {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 63, "pad_type_id": 0, "pad_token": "w63"},
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": words, "unk_token": "w10"},
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = edited_copy(scratch, with_fields(model_type="mistral", sliding_window=8, eos_token_id=None))
        config = folder / "config.json"
        config.write_text(config.read_text(encoding="utf-8-sig"))  # transformers takes no byte order mark
        (folder / "._config.json").write_bytes(b"\0\5\26\7\xff")
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "PreTrainedTokenizerFast"}))
        for prompt, ids in (("w5 w6 w7 w8", "5,6,7,8"), ("x " * 44000, ",".join(["10"] * 20))):
            wanted = run(folder, "--ids", ids, "--tokens", 3).stdout.strip().split(",")
            result = run(folder, "--prompt", prompt, "--tokens", 3)
            assert result.stdout.split() == [f"w{number}" for number in wanted], (wanted, result.stdout, result.stderr)
        command = [sys.argv[1], str(folder), "--prompt", "w5", "--tokens", "100000"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as closed:
            assert closed.stdout is not None and closed.stderr is not None
            closed.stdout.close()
            assert closed.stderr.read() == b""


def write_quantised(path: Path) -> Path:
    """Random blocks of 256 and of 32, which the edges between 3 ranks' heads and hidden units cut through."""
    import gguf

    random = numpy.random.default_rng(1)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_embedding_length(256)
    writer.add_feed_forward_length(768 + 512)
    writer.add_block_count(1)
    writer.add_head_count(8)
    writer.add_head_count_kv(2)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", numpy.ones(256, "<f4"))
    matrices = {"attn_q": (256, 256), "attn_k": (64, 256), "attn_v": (64, 256), "attn_output": (256, 256)}
    matrices |= {"ffn_gate": (1280, 256), "ffn_up": (1280, 256), "ffn_down": (256, 1280)}
    for name, (rows, columns) in ({f"blk.0.{part}": shape for part, shape in matrices.items()} | {"token_embd": (50, 256)}).items():
        if name.endswith(("output", "down")):
            blocks = random.integers(0, 256, (rows, columns // 256, 210), numpy.uint8)
            blocks[..., -2:] = numpy.array([4e-5], "<f2").view(numpy.uint8)
            kind, stored = gguf.GGMLQuantizationType.Q6_K, blocks.reshape(rows, -1)
        else:
            kind = gguf.GGMLQuantizationType.Q8_0
            stored = gguf.quantize(random.normal(0, 0.06, (rows, columns)).astype("<f4"), kind)
        writer.add_tensor(f"{name}.weight", stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def check_ranks() -> None:
    # Each has 4 heads and 2 of keys, so 3 ranks are uneven and 4 share their keys.
    for name, ranks in (("sharded-llama3", 2), ("tied-yarn", 4), ("qwen2", 3), ("qwen3.gguf", 2), ("qwen3-moe.gguf", 3), ("mixtral", 4)):
        check_model(HERE / name, (HERE / name).with_suffix(".json"), ("cpu", "opencl") if name == "sharded-llama3" else ("cpu",), ranks)
    with tempfile.TemporaryDirectory() as scratch:
        model, saved = write_quantised(Path(scratch) / "model.gguf"), Path(scratch) / "logits.npy"
        logits = []
        for ranks in (1, 3):
            result = run(model, "--ids", "3,20,49,17", "--tokens", 1, "--logits", saved, ranks=ranks)
            assert result.returncode == 0, result.stderr
            logits.append(numpy.load(saved))
        # Inputs are rounded to 8 bits, so another order of a sum may move one by a whole step.
        error = numpy.abs(logits[1] - logits[0]).max() / numpy.abs(logits[0]).max()
        print(f"quantised, 3 x cpu: logits within {error:.1e} of one process's largest")
        assert error < 2**-7
        damaged = edited_copy(scratch, with_fields(intermediate_size=41))
        for folder, ids, ranks, status, words in ((damaged, 1, 2, 1, "makes it [41, 32]"), (damaged, 64, 2, 2, "usage:"), (HERE / "qwen2", 1, 5, 1, "at most 4 ranks")):
            result = run(folder, "--ids", ids, ranks=ranks)
            assert (result.returncode, result.stdout, result.stderr.count(words)) == (status, "", 1), result


def check_real_model() -> None:
    from huggingface_hub import snapshot_download

    folder = Path(os.environ.get("SMOLLM2") or snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.safetensors"]))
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
        check_layer_types()
        check_gguf_metadata()
        check_prompts()
        check_ranks()
        check_real_model()
