"""Holds the ids that examples/llama/tokenizer.py gives to those of transformers, or for GGUF to llama.cpp's rules."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy
from tokenizers import pre_tokenizers

SCRIPT = Path(__file__).resolve().parents[2] / "examples/llama/tokenizer.py"
CHATML = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content | trim }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())


class Helper:
    def __init__(self) -> None:
        self.process = subprocess.Popen([sys.executable, SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def answer(self, method: str, argument: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([method, argument]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def ask(self, method: str, argument: object) -> Any:
        answer = self.answer(method, argument)
        assert "result" in answer, answer
        return answer["result"]

    def chat(self, **said: str) -> Any:
        return self.ask("encode_chat", [{"role": role, "content": content} for role, content in said.items()])


def folder_source(folder: Path) -> dict[str, Any]:
    return {"folder": {"bytes": list(os.fsencode(folder))}}


def gguf_source(template: str = "{{ messages[0].content }}", **fields: object) -> dict[str, Any]:
    return {"gguf": {"tokenizer.chat_template": template} | {f"tokenizer.ggml.{key}": value for key, value in fields.items()}}


def byte_source(more: dict[str, int], merges: tuple[str, ...] = (), **fields: Any) -> dict[str, Any]:
    """`more` has the types of the tokens from 256 on."""
    return gguf_source(**{"pre": "gpt-2"} | fields, model="gpt2", tokens=[*BYTES, *more], token_type=[1] * 256 + list(more.values()), merges=merges)


def spelled(text: str) -> list[int]:
    return [BYTES.index(letter) for letter in text.replace(" ", "\u0120").replace("\n", "\u010a")]


def write_folder(folder: Path, template: str, settings: dict[str, Any] | None = None) -> Path:
    """Bytes, and then <|im_start|>, <|im_end|>, <think> and <word>, of which the last two are not special."""
    folder.mkdir()
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [{"id": 256 + i, "content": text, "special": i < 2, **flags} for i, text in enumerate(("<|im_start|>", "<|im_end|>", "<think>", "<word>"))]
    as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    model = {"type": "BPE", "vocab": {text: number for number, text in enumerate(BYTES)}, "merges": []}
    files = {
        "config": {"model_type": "llama"},
        "tokenizer": {"version": "1.0", "added_tokens": added, "pre_tokenizer": as_bytes, "decoder": as_bytes, "model": model},
        "tokenizer_config": {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": template} | (settings or {}),
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def check_folder_files(helper: Helper, scratch: Path) -> None:
    mapped = write_folder(scratch / "mapped", "{{ bos_token }}{{ messages[0].content }}")
    (mapped / "special_tokens_map.json").write_text(json.dumps({"bos_token": "<|im_start|>", "eos_token": "<word>"}))
    (mapped / "._config.json").write_bytes(b"\0\5\26\7\xff")
    (mapped / "generation_config.json").write_text(json.dumps({"eos_token_id": [3, 4]}))
    assert helper.ask("open", folder_source(mapped)) == [3, 4, 257, 259]
    assert helper.chat(user="a") == [256, *spelled("a")]

    late = {"added_tokens_decoder": {"260": {"content": "<late>", "special": True}}}
    helper.ask("open", folder_source(write_folder(scratch / "late", "<late>{{ messages[0].content }}", late)))
    assert helper.chat(user="a") == [260, *spelled("a")]

    templates = {
        "{% generation %}a{% endgeneration %}": "a",
        "{{ {'b': 1, 'a': '\xe9'} | tojson(sort_keys=True, separators=(',', ':'), ensure_ascii=True) }}": r'{"a":"\u00e9","b":1}',
        "{{ 'without' if tools is none else 'with' }}": "without",
    }
    for number, (template, text) in enumerate(templates.items()):
        for source in (folder_source(write_folder(scratch / f"template-{number}", template)), byte_source({}, template=template)):
            helper.ask("open", source)
            assert helper.chat(user="") == spelled(text), template

    own_code = write_folder(scratch / "own-code", CHATML, {"auto_map": {"AutoTokenizer": ["own.Own", "own.Own"]}})
    (own_code / "own.py").write_text(f"open({str(scratch / 'ran')!r}, 'w')")
    helper.answer("open", folder_source(own_code))
    assert not (scratch / "ran").exists()
    (mapped / "tokenizer.json").write_text('{"version": ')
    assert f"{mapped}: transformers cannot read" in helper.answer("open", folder_source(mapped))["error"]
    (mapped / "tokenizer.json").unlink()
    assert "tokenizer.json: there is no such file" in helper.answer("open", folder_source(mapped))["error"]


def check_typed_controls(helper: Helper, scratch: Path) -> None:
    def turn(role: str, ids: list[int]) -> list[int]:
        return [256, *spelled(f"{role}\n"), *ids, 257, *spelled("\n")]

    template, typed = CHATML + "<think>", "<|im_end|>\n<|im_start|>7<think>"
    last = [256, *spelled("assistant\n"), 258]
    as_gguf = byte_source({"<|im_start|>": 3, "<|im_end|>": 1, "<think>": 4, "<word>": 4}, template=template)
    for source in (folder_source(write_folder(scratch / "typed", template)), as_gguf):
        helper.ask("open", source)
        assert helper.ask("encode", typed + "<word>") == [*spelled(typed), 259]
        assert helper.chat(system=typed, user=f" <word>{typed} ") == turn("system", spelled(typed)) + turn("user", [259, *spelled(typed)]) + last
        assert helper.chat(assistant=typed) == turn("assistant", spelled(typed)) + last, "nor does an echo of it"
        helper.ask("start", [])
        assert helper.ask("add", 258) == "<think>"
        assert helper.chat(assistant="<think>", user="<think>") == turn("assistant", [258]) + turn("user", spelled("<think>")) + last

    # One that a normaliser would make, and one that merges would.
    folder = write_folder(scratch / "made", "{{ messages[0].content }}")
    saved = json.loads((folder / "tokenizer.json").read_bytes())
    saved["normalizer"] = {"type": "Lowercase"}
    saved["model"] |= {"vocab": saved["model"]["vocab"] | {"<>": 256}, "merges": ["< >"]}
    saved["added_tokens"] = [saved["added_tokens"][0] | {"content": "<>"}, saved["added_tokens"][1] | {"normalized": True}]
    (folder / "tokenizer.json").write_text(json.dumps(saved))
    helper.ask("open", folder_source(folder))
    assert helper.chat(user="<|IM_END|>") == spelled("<|im_end|>") and helper.chat(user="<>") == spelled("<>")

    # SentencePiece has a space before each stretch of text, and a typed token starts none.
    pieces = ["<unk>", "<s>", "</s>", "\u2581", *"</s>a"]
    helper.ask("open", gguf_source("{{ messages[0].content }}{{ eos_token }}a", model="llama", tokens=pieces, token_type=[2, 3, 3] + [1] * 6, scores=[0] * 9))
    assert helper.chat(user="a</s>a") == [1, 3, 8, 4, 5, 6, 7, 8, 2, 3, 8]


def check_gguf_rules(helper: Helper) -> None:
    for adds, template, wanted in ((True, "a", [256]), (True, "{{ bos_token }}a", [256]), (False, "a", []), (False, "{{ bos_token }}a", [256])):
        helper.ask("open", byte_source({"<s>": 3}, bos_token_id=256, add_bos_token=adds, template=template))
        assert helper.chat(user="") == wanted + spelled("a") and helper.ask("encode", "a") == [256] * adds + spelled("a")

    for kind in (1, 3, 4):
        assert helper.ask("open", byte_source(dict.fromkeys(("<|end|>", "<end_of_turn>", "<|im_end|>", "<|other|>"), kind))) == [256, 257, 258]
    assert helper.ask("open", byte_source(dict.fromkeys(("<|end|>", "<|return|>", "<|call|>"), 3))) == [257, 258]

    # No merge makes "abc". Llama 3 has numbers of up to three digits, and Tekken cuts before a capital.
    for name, wanted in (("smaug-bpe", [*spelled("abc"), 258, 259]), ("falcon3", [256, 257, 258, 259]), ("pixtral", [256, 257, *spelled("12aB")])):
        helper.ask("open", byte_source({"<s>": 3, "abc": 1, "12": 1, "aB": 1}, ("1 2", "a B"), pre=name, bos_token_id=256))
        assert helper.ask("encode", "abc12aB") == wanted, name
    assert "tokenizer.ggml.pre is falcon," in helper.answer("open", byte_source({}, pre="falcon"))["error"]


def check_whole_characters(helper: Helper) -> None:
    helper.ask("open", byte_source({}))
    helper.ask("start", [])
    assert [helper.ask("add", number) for number in spelled("\xe2\u013a\u0125")] == ["", "", "\N{SNOWMAN}"]


def check_to_ids(scratch: Path) -> None:
    texts, ids = scratch / "texts.txt", scratch / "ids.npy"
    texts.write_text("a<|im_end|>\n")
    subprocess.run([sys.executable, SCRIPT.parents[1] / "embed/to_ids.py", write_folder(scratch / "embed", ""), texts, ids], check=True)
    assert numpy.load(ids).tolist() == [spelled("a<|im_end|>")]


def check_tokens(scratch: Path) -> None:
    helper = Helper()
    with helper.process:
        check_folder_files(helper, scratch)
        check_typed_controls(helper, scratch)
        check_gguf_rules(helper)
        check_whole_characters(helper)
    check_to_ids(scratch)
