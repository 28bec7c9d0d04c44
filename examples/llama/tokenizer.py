"""Serves tokenizer.cpp: a line of [method, argument] gets one of {"result": ...} or {"error": ...}."""

import sys

if sys.path[0] == "":  # the working folder may be a model's, and nothing in that may run
    del sys.path[0]

import json
import os
import signal
import time
from pathlib import Path
from typing import Any, NoReturn

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3 = CONTRACTIONS + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
QWEN2 = LLAMA3.replace("{1,3}", "")
LEAD, UPPER, LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
TEKKEN = rf"{LEAD}{UPPER}*{LOWER}+|{LEAD}{UPPER}+{LOWER}*|" + r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
# GGUF only names the patterns that cut a text into words.
WORD_PATTERNS = {
    "gpt-2": [GPT2],
    "smollm": [r"\p{N}", GPT2],
    "llama-bpe": [LLAMA3],
    "llama3": [LLAMA3],
    "qwen2": [QWEN2],
    "deepseek-r1-qwen": [QWEN2],
    "tekken": [TEKKEN],
}
TURN_ENDINGS = {"<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|endoftext|>"}
NORMAL, UNKNOWN, CONTROL, USER_DEFINED = 1, 2, 3, 4


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: it is damaged or cut off: {error}") from None


def described(fields: dict[str, Any]) -> dict[str, Any]:
    """The tokenizer.json that a GGUF file's metadata stand for."""
    if fields.get("model") not in ("gpt2", "llama"):
        raise ValueError(f"tokenizer.ggml.model is {fields.get('model')}, but only gpt2 and llama are supported")
    tokens: list[str] = fields["tokens"]
    kinds: list[int] = fields.get("token_type", [NORMAL] * len(tokens))
    ids = {token: number for number, token in reversed(list(enumerate(tokens)))}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [
        {"id": number, "content": token, "special": kind != USER_DEFINED, **flags}
        for number, (token, kind) in enumerate(zip(tokens, kinds))
        if kind in (UNKNOWN, CONTROL, USER_DEFINED) and ids[token] == number
    ]
    common = {"version": "1.0", "added_tokens": added}
    if fields["model"] == "gpt2":
        name = fields.get("pre")
        if name not in WORD_PATTERNS:
            raise ValueError(f"tokenizer.ggml.pre is {name}, but only these are supported: {' '.join(WORD_PATTERNS)}")
        patterns = WORD_PATTERNS[name]
        as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
        cuts = [{"type": "Split", "pattern": {"Regex": each}, "behavior": "Isolated", "invert": False} for each in patterns]
        return common | {
            "normalizer": {"type": "NFC"} if patterns == [QWEN2] else None,
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*cuts, as_bytes]},
            "model": {"type": "BPE", "vocab": ids, "merges": fields["merges"], "ignore_merges": patterns[0] in (LLAMA3, TEKKEN)},
            "decoder": as_bytes,
        }

    # SentencePiece joins the two neighbours that make the token with the highest score.
    by_score = sorted((token for token in ids if kinds[ids[token]] == NORMAL), key=lambda token: -fields["scores"][ids[token]])
    merges = [f"{token[:cut]} {token[cut:]}" for token in by_score for cut in range(1, len(token)) if token[:cut] in ids and token[cut:] in ids]
    prefixes = int(fields.get("add_space_prefix", True))
    to_marks = [{"type": "Prepend", "prepend": "\u2581"}] * prefixes + [{"type": "Replace", "pattern": {"String": " "}, "content": "\u2581"}]
    from_marks: list[dict[str, Any]] = [
        {"type": "Replace", "pattern": {"String": "\u2581"}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": prefixes, "stop": 0},
    ]
    return common | {
        "normalizer": {"type": "Sequence", "normalizers": to_marks},
        "model": {"type": "BPE", "vocab": ids, "merges": merges, "byte_fallback": True},
        "decoder": {"type": "Sequence", "decoders": from_marks},
    }


def refuse(cause: str) -> NoReturn:
    raise ValueError(cause)


class Server:
    def open(self, source: dict[str, Any]) -> list[int]:
        """Gives the ids that end a text."""
        from tokenizers import Tokenizer

        self.first_ids: list[int] = []
        saved, endings = self.read_gguf(source["gguf"]) if "gguf" in source else self.read_folder(Path(os.fsdecode(bytes(source["folder"]["bytes"]))))
        # A file keeps whatever truncation and padding its tokenizer had when it was saved.
        loaded = Tokenizer.from_str(json.dumps(saved | {"truncation": None, "padding": None}))
        # From version 1, only a compiled tokenizer encodes; before it, there is no such step.
        self.tokenizer: Any = loaded.compile() if hasattr(loaded, "compile") else loaded
        ending_texts = TURN_ENDINGS | {self.names.get("eos_token")}
        endings += [token["id"] for token in saved.get("added_tokens", []) if token["content"] in ending_texts]
        return [number for number in endings if isinstance(number, int)]

    def read_gguf(self, metadata: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
        fields = {key.removeprefix("tokenizer.ggml."): value for key, value in metadata.items()}
        saved = described(fields)
        self.template = metadata.get("tokenizer.chat_template")
        self.names = {f"{role}_token": fields["tokens"][fields[f"{role}_token_id"]] for role in ("bos", "eos") if f"{role}_token_id" in fields}
        if fields.get("add_bos_token", fields["model"] == "llama" or saved["model"]["ignore_merges"]):
            self.first_ids = [fields.get("bos_token_id", 1)]
        return saved, [fields.get(f"{role}_token_id") for role in ("eos", "eot", "eom")]

    def read_folder(self, folder: Path) -> tuple[dict[str, Any], list[Any]]:
        configs = {path.name: read_json(path) for path in folder.glob("*config.json")}
        settings = configs.get("tokenizer_config.json", {})
        apart = folder / "chat_template.jinja"
        self.template = apart.read_text(encoding="utf-8-sig") if apart.exists() else settings.get("chat_template")
        if isinstance(self.template, list):
            self.template = {each["name"]: each["template"] for each in self.template}.get("default")
        self.names = {key: value["content"] if isinstance(value, dict) else value for key, value in settings.items() if key.endswith("_token") and isinstance(value, (str, dict))}
        listed = [config.get("eos_token_id") for config in configs.values()]
        return read_json(folder / "tokenizer.json"), [number for each in listed for number in (each if isinstance(each, list) else [each])]

    def encode(self, text: str) -> list[int]:
        return self.first_ids + list(self.tokenizer.encode(text).ids)

    def encode_chat(self, messages: list[dict[str, str]]) -> list[int]:
        """The template comes with the model, so it runs in Jinja's sandbox, and not for long."""
        import jinja2.sandbox

        if [int(part) for part in jinja2.__version__.split(".")[:3]] < [3, 1, 6]:
            refuse("Jinja's sandbox is not safe before 3.1.6: pip install --upgrade jinja2")
        if not self.template:
            refuse("the model has no chat template; take its Instruct or Chat version")
        sandbox = jinja2.sandbox.ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
        sandbox.globals.update(raise_exception=refuse, strftime_now=lambda form: time.strftime(form))
        sandbox.filters["tojson"] = lambda value, indent=None: json.dumps(value, ensure_ascii=False, indent=indent)
        signal.signal(signal.SIGALRM, lambda *_: refuse("it takes over 5 seconds"))
        signal.alarm(5)
        try:
            text = sandbox.from_string(self.template).render(messages=messages, add_generation_prompt=True, **self.names)
        except Exception as error:
            refuse(f"the model's chat template failed: {error}")
        finally:
            signal.alarm(0)
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def start(self, before: list[int]) -> None:
        self.shown: list[int] = before
        self.waiting: list[int] = []

    def add(self, number: int | None) -> str:
        """A token's text depends on those before it, and may be only part of a character."""
        self.waiting += [] if number is None else [number]
        old, new = (str(self.tokenizer.decode(self.shown + more)) for more in ([], self.waiting))
        if len(new) <= len(old) or (number is not None and new.endswith("\N{REPLACEMENT CHARACTER}")):
            return ""
        self.shown, self.waiting = self.waiting, []
        return new[len(old) :]


if __name__ == "__main__":
    for quiet_end in (signal.SIGPIPE, signal.SIGINT):
        signal.signal(quiet_end, signal.SIG_DFL)
    server = Server()
    for line in sys.stdin.buffer:
        try:
            method, argument = json.loads(line)
            answer = {"result": getattr(server, method)(argument)}
        except ImportError as missing:
            answer = {"error": f"text needs Python's {missing.name}: pip install tokenizers jinja2"}
        except KeyError as missing:
            answer = {"error": f"the model's tokenizer lacks {missing}"}
        except Exception as failure:  # tokenizers raises no narrower type
            answer = {"error": str(failure)}
        print(json.dumps(answer), flush=True)
