"""check.py CHAT: talks to a tiny model, and to SmolLM2-135M-Instruct from its folder and from a GGUF file made of it.

SmolLM2 is downloaded, unless the variable SMOLLM2 names its folder.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gguf
import numpy
from alphabet import write_alphabet
from huggingface_hub import snapshot_download
from tokens import check_tokens

CHAT = Path(sys.argv[1]).resolve()
FOLDER = Path(os.environ.get("SMOLLM2") or snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.safetensors"]))
TINY = Path(__file__).resolve().parents[1] / "llama"
PARTS = {"input_layernorm": "attn_norm", "post_attention_layernorm": "ffn_norm", "self_attn.o_proj": "attn_output"}
PARTS |= {f"self_attn.{x}_proj": f"attn_{x}" for x in "qkv"} | {f"mlp.{x}_proj": f"ffn_{x}" for x in ("gate", "up", "down")}


def command_for(model: Path, ranks: int, *options: object) -> list[str]:
    launcher = [str(TINY.parent / "mpi/launch.sh"), os.environ.get("MPIEXEC", "mpiexec"), "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, str(CHAT), str(model), "--backend", "cpu", *map(str, options)]


def chat(model: Path, said: str | bytes, *options: object, status: int = 0, ranks: int = 1, **how: Any) -> tuple[str, str]:
    command = command_for(model, ranks, *options)
    result = subprocess.run(command, input=said.encode() if isinstance(said, str) else said, capture_output=True, check=False, **how)
    assert result.returncode == status, result
    return result.stdout.decode(), result.stderr.decode()


def write_gguf(path: Path, family: str = "llama", template: str = "", extra: str = "") -> Path:
    """In q8_0, but for q5_1 values and first gates, so that some weights cannot be joined."""
    config, tokenizer, settings = (json.loads((FOLDER / f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config"))
    writer = gguf.GGUFWriter(path, family)
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    tokens, special = list(tokenizer["model"]["vocab"]), {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token in special else 1 for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_chat_template(template or settings["chat_template"])
    stored = (FOLDER / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(stored[:8], "little")
    for name, entry in json.loads(stored[8:start]).items():
        is_only_for_its_header = template or extra or family != "llama"
        if name == "__metadata__" or (is_only_for_its_header and "embed" not in name):
            continue
        begin, end = entry["data_offsets"]
        values = (numpy.frombuffer(stored, "<u2", (end - begin) // 2, start + begin).astype("<u4") << 16).view("<f4").reshape(entry["shape"])
        found = re.fullmatch(r"model\.layers\.(\d+)\.(.*)\.weight", name)
        own = f"blk.{found[1]}.{PARTS[found[2]]}" if found else "token_embd" if "embed" in name else "output_norm"
        if own.endswith(("attn_q", "attn_k")):
            values = values.reshape(-1, 2, 32, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType["F32" if values.ndim == 1 else "Q5_1" if own.endswith(("attn_v", ".0.ffn_gate")) else "Q8_0"]
        writer.add_tensor(f"{own}.weight", gguf.quantize(values[:64] if is_only_for_its_header else values, kind), raw_dtype=kind)
    if extra:
        writer.add_tensor(extra, numpy.zeros(1, "<f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def tokens_read(report: str) -> int:
    return int(re.findall(r"read (\d+) tokens", report)[0])


def check_conversation(model: Path) -> None:
    first, alone = chat(model, "What is the capital of France?\n", "--temperature", 0)
    both, report = chat(model, "\ufeffWhat is the capital of France?\r\n\r\nWhat about Italy?".encode() + b"\n\xff\n", "--temperature", 0, "--tokens", 40)
    assert "Paris" in first and both.startswith(first) and "Rome" in both, both
    assert tokens_read(report) - tokens_read(alone) < 20, "the first turn is not read again"
    assert "layer 30 of 30" in report and "not UTF-8" in report and re.search(r"wrote \d+ tokens, [\d.]+ a second", report), report


def check_ranks() -> None:
    def talk(ranks: int) -> tuple[str, int]:
        said, report = chat(FOLDER, "Name a colour.\nAnother?\n", "--type", "float", "--seed", 1, "--tokens", 8, ranks=ranks, timeout=300)
        return said, tokens_read(report)

    assert talk(2) == talk(1)


def check_sampling(model: Path) -> None:
    def reply(*options: object) -> str:
        return chat(model, "Tell me a story.\n", "--tokens", 12, "--temperature", 1.5, *options)[0]

    assert reply("--seed", 1) == reply("--seed", 1) != reply("--seed", 2, "--top-k", 0)
    assert reply("--top-k", 1) == reply("--top-p", 0) == reply("--temperature", 0)
    said, report = chat(model, "Tell me a long story.\nGo on.\n", "--context", 48, "--temperature", 0, status=1)
    assert said.strip() and "the context of 48 tokens is full" in report, report
    for bad in (["--top-p", 2], ["--seed", -1], ["--type", "int"], ["--top-k", "1.5"]):
        assert "usage:" in chat(model, "", *bad, status=2)[1]


def check_overflow(alphabet: Path, scratch: Path) -> None:
    for backend, ranks in (("cpu", 1), ("opencl", 1), ("cpu", 2)):
        said, report = chat(alphabet, "p\na\nw\n", "--temperature", 0, "--backend", backend, ranks=ranks, timeout=300)
        assert said == "q\nbcdexyz\nxyz\n" and report.count("goes on in bfloat16") == 1, (said, report)
    for backend in ("cpu", "opencl"):  # in a prompt that is too long for the kernels of a few rows
        assert chat(alphabet, "abcd" * 5 + "e\n", "--temperature", 0, "--backend", backend)[0] == "xyz\n"
    assert "bfloat16" not in chat(alphabet, "p\n", "--temperature", 0)[1]
    assert "logits are not finite" in chat(alphabet, "a\n", "--temperature", 0, "--type", "half", status=1)[1]
    text = scratch / "letters.txt"
    text.write_text("abcdexyz" * 4)
    widened, wide = (chat(alphabet, "", "--perplexity", text, "--context", 16, "--type", name)[0] for name in ("auto", "bfloat16"))
    assert widened == wide


@contextmanager
def endless_reply(alphabet: Path, ranks: int = 1) -> Iterator[Any]:
    command = command_for(alphabet, ranks, "--temperature", 0, "--context", 100000)
    process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, start_new_session=True)
    with process:
        try:
            process.stdin.write(b"m\n")
            assert process.stdout.read(1) == b"n"
            yield process
        finally:
            process.terminate()


def children(process: int) -> list[int]:
    def parent(status: Path) -> int:
        try:
            return int(status.read_bytes().rpartition(b")")[2].split()[1])
        except OSError:  # it has ended since
            return 0

    return [int(status.parent.name) for status in Path("/proc").glob("[0-9]*/stat") if parent(status) == process]


def check_interruption(alphabet: Path) -> None:
    def ranks_under(process: int) -> list[int]:
        return [process] if Path(f"/proc/{process}/exe").resolve() == CHAT else [rank for child in children(process) for rank in ranks_under(child)]

    def interrupt(process: int) -> None:
        """As a terminal does, or a launcher that passes it on: each rank and its helper get the signal."""
        for rank in ranks_under(process):
            for each in (*children(rank), rank):
                os.kill(each, signal.SIGINT)

    for ranks in (1, 2):
        with endless_reply(alphabet, ranks) as process:
            interrupt(process.pid)
            said, report = process.communicate(b"w\n", timeout=120)
            assert process.returncode == 0 and re.fullmatch(rb"[mn]*\nxyz\n", said), (said[-40:], report)
    with endless_reply(alphabet) as process:
        interrupt(process.pid)
        process.stdout.readline()
        report = b""
        while report.count(b"> ") < 2 and (more := process.stderr.read(100)):
            report += more
        interrupt(process.pid)
        assert process.wait(60) == -signal.SIGINT, "between replies, it ends the chat"


def check_dead_helper(alphabet: Path) -> None:
    for is_between_replies in (False, True):
        with endless_reply(alphabet) as process:
            if is_between_replies:
                process.send_signal(signal.SIGINT)
                process.stdout.readline()
            (helper,) = children(process.pid)
            os.kill(helper, signal.SIGKILL)
            while is_between_replies and b") Z " not in Path(f"/proc/{helper}/stat").read_bytes():
                time.sleep(0.01)
            report = process.communicate(b"w\n", timeout=120)[1]
            assert process.returncode == 1 and b"python3 has ended, by signal 9" in report, (process.returncode, report)


def check_working_folder(alphabet: Path, working: Path) -> None:
    for folder in (working, working / "below"):
        folder.mkdir()
        for module in ("json", "sitecustomize", "linecache", "tokenizers", "transformers"):
            (folder / f"{module}.py").write_text(f"open({str(working / 'ran')!r}, 'w')")
    given = os.environ.get("PYTHONPATH", "")
    for path in (given, f":{given}:.:below"):
        assert chat(alphabet, "w\n", "--temperature", 0, cwd=working, env=os.environ | {"PYTHONPATH": path})[0] == "xyz\n"
        assert not (working / "ran").exists()
    chat(alphabet, "", status=1, env=os.environ | {"PYTHONPATH": f":{working / 'below'}"})
    assert (working / "ran").exists(), "a folder that is named in full is searched"


def check_perplexity(model: Path, scratch: Path) -> None:
    text = scratch / "text.txt"
    text.write_text(" ".join(f"On day {day}, the keeper counted {day * 37 % 101} ships from the lighthouse." for day in range(1, 20)))
    exact, quantised = (float(chat(each, "", "--perplexity", text, "--context", 128, *more)[0].split()[1]) for each, more in ((FOLDER, ["--type", "float"]), (model, [])))
    assert abs(exact / 1.404339 - 1) < 1e-4, "as transformers has it"
    assert abs(quantised / exact - 1) < 0.02, quantised


def check_refusals(model: Path, scratch: Path) -> None:
    def refusal(**fields: str) -> str:
        return chat(write_gguf(scratch / "odd.gguf", **fields), "", status=1)[1]

    assert 'general.architecture is "gemma3"' in refusal(family="gemma3")
    assert "blk.0.attn_output.bias, which is not supported" in refusal(extra="blk.0.attn_output.bias")
    mark = scratch / "mark"
    assert "unsafe" in refusal(template=f"{{{{ cycler.__init__.__globals__.os.mkdir('{mark}') }}}}")
    assert not mark.exists()
    assert "python3 on the PATH" in chat(model, "", status=1, env={"PATH": str(scratch)})[1]
    assert "tokenizer.ggml.model is none" in chat(TINY / "qwen2.gguf", "", status=1)[1]
    os.truncate(model, model.stat().st_size // 2)
    assert re.search(r"it is cut off: blk\.\d+\.\w+\.weight ends at byte", chat(model, "", status=1)[1])


if __name__ == "__main__":
    # A shell's background job ignores Ctrl-C, and the chat would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        check_tokens(Path(folder))
        alphabet = write_alphabet(Path(folder) / "alphabet.gguf")
        check_overflow(alphabet, Path(folder))
        check_interruption(alphabet)
        check_dead_helper(alphabet)
        check_working_folder(alphabet, Path(folder) / "working")
        file = write_gguf(Path(folder) / "model.gguf")
        check_conversation(FOLDER)
        check_conversation(file)
        check_ranks()
        check_sampling(file)
        check_perplexity(file, Path(folder))
        check_refusals(file, Path(folder))
    print("chat holds")
