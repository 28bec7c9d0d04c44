"""Serves tokenizer.cpp: a line of [method, argument] gets one of {"result": ...} or {"error": ...}."""

import sys

if sys.path[0] == "":  # the working folder, before Python 3.11; tokenizer.cpp says why it must go
    del sys.path[0]

import json
import os
import re
import secrets
import signal
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3 = CONTRACTIONS + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
QWEN2 = LLAMA3.replace("{1,3}", "")
LEAD, UPPER, LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
TEKKEN = rf"{LEAD}{UPPER}*{LOWER}+|{LEAD}{UPPER}+{LOWER}*|" + r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
NORMAL, UNKNOWN, CONTROL, USER_DEFINED = 1, 2, 3, 4


class Words(NamedTuple):
    """How a text is cut into words, which GGUF only names."""

    names: str
    patterns: list[str]
    # Whether a word that is a token skips the merges. The same ones have a first token, unless the file says.
    keeps_whole: bool = False


WORDS = [
    Words("gpt-2 phi-2 gigachat a.x-4.0 mellum exaone4 mpt olmo jais trillion granite-docling", [GPT2]),
    Words("smollm starcoder refact command-r codeshell exaone minerva-7b mellum2", [r"\p{N}", GPT2]),
    Words("llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 lfm2", [LLAMA3], keeps_whole=True),
    Words("smaug-bpe dbrx chatglm-bpe", [LLAMA3]),
    Words("qwen2 deepseek-r1-qwen kormo megrez stablelm2 hunyuan solar-open grok-2", [QWEN2]),
    Words("tekken pixtral", [TEKKEN], keeps_whole=True),
]
# Many files do not list all that ends a turn, so llama.cpp knows these by their spelling.
ENDINGS = {
    *("<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|end|>", "<end_of_turn>", "<end_of_utterance>", "<EOT>", "_<EOT>", "[EOT]"),
    *("</s>", "<eos>", "[EOS]", "<|endoftext|>", "<|end_of_text|>", "<\uff5cend\u2581of\u2581sentence\uff5c>"),
    *("<|return|>", "<|call|>", "<|calls|>", "<|flush|>"),
    *("<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]", "<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>", "<|file_sep|>"),
}


def refuse(cause: str) -> NoReturn:
    raise ValueError(cause)


def endings_among(tokens: Collection[str]) -> set[str]:
    found = ENDINGS.intersection(tokens)
    if found & {"<|call|>", "<|calls|>"} and found & {"<|return|>", "<|flush|>"}:
        found.discard("<|end|>")  # which there ends only a part of the turn
    return found


def described(fields: dict[str, Any]) -> dict[str, Any]:
    """The tokenizer.json that a GGUF file's metadata stand for."""
    if fields.get("model") not in ("gpt2", "llama"):
        refuse(f"tokenizer.ggml.model is {fields.get('model')}, but only gpt2 and llama are supported")
    tokens: list[str] = fields["tokens"]
    endings = endings_among(tokens)
    kinds = [CONTROL if token in endings else kind for token, kind in zip(tokens, fields.get("token_type", [NORMAL] * len(tokens)))]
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
        words = next((each for each in WORDS if name in each.names.split()), None)
        if words is None:
            refuse(f"tokenizer.ggml.pre is {name}, but only these are supported: {' '.join(each.names for each in WORDS)}")
        as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
        cuts = [{"type": "Split", "pattern": {"Regex": each}, "behavior": "Isolated", "invert": False} for each in words.patterns]
        return common | {
            "normalizer": {"type": "NFC"} if name in ("qwen2", "deepseek-r1-qwen") else None,
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*cuts, as_bytes]},
            "model": {"type": "BPE", "vocab": ids, "merges": fields["merges"], "ignore_merges": words.keeps_whole},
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


class Guard:
    """Encodes so that no spelling gives a control token. Each is written as its alias: digits that nobody can guess."""

    def __init__(self, tokenizer: Any, controls: set[int]) -> None:
        from tokenizers import AddedToken, Tokenizer

        self.controls = controls
        self.plain: Any = Tokenizer(tokenizer.model)
        for stage in ("normalizer", "pre_tokenizer", "post_processor"):
            setattr(self.plain, stage, getattr(tokenizer, stage))
        secret = str(10**30 + secrets.randbelow(10**30))
        self.twins: dict[str, str] = {}
        added = tokenizer.get_added_tokens_decoder()
        for number in controls:
            token, alias = added[number], f"{secret}{number:08}"
            self.twins |= {token.content: alias, alias: token.content}
            added[number] = AddedToken(alias, lstrip=token.lstrip, rstrip=token.rstrip, normalized=False)
        self.plain.add_tokens(list(added.values()))
        self.real_ids = {self.plain.token_to_id(token.content): number for number, token in added.items()}
        spellings = sorted((each for each in self.twins if not each.startswith(secret)), key=len, reverse=True)
        self.pattern = re.compile("|".join([secret + "[0-9]{8}", *map(re.escape, spellings)]))

    def swap(self, text: str, but: Collection[str] = ()) -> str:
        """Spellings become aliases, and aliases spellings."""
        return self.pattern.sub(lambda found: found[0] if found[0] in but else self.twins[found[0]], text)

    def encode(self, text: str, is_whole: bool) -> list[int]:
        encoding = self.plain.encode(text, add_special_tokens=is_whole)
        ids = []
        for number, token, is_frame in zip(encoding.ids, encoding.tokens, encoding.special_tokens_mask):
            if is_frame:
                ids.append(number)
            elif self.plain.model.token_to_id(token) != number:  # an added one, which is numbered afresh here
                ids.append(self.real_ids[number])
            elif number in self.controls and token in text:  # the vocabulary's own merges have made it
                ids += [piece.id for letter in token for piece in self.plain.model.tokenize(letter)]
            else:
                ids.append(number)
        return ids


def import_transformers() -> Any:
    os.environ.update(HF_HUB_OFFLINE="1", TRANSFORMERS_VERBOSITY="error")
    sys.modules["torch"] = None  # type: ignore[assignment]  # it would take seconds to import, for nothing
    import transformers

    if int(transformers.__version__.split(".")[0]) < 5:
        refuse("text needs version 5 of transformers: pip install --upgrade transformers")
    return transformers


class Server:
    def open(self, source: dict[str, Any]) -> list[int]:
        """Gives the ids that end a text."""
        self.first_ids: list[int] = []
        self.names: dict[str, str] = {}
        self.written: set[int] = set()
        listed = self.open_gguf(source["gguf"]) if "gguf" in source else self.open_folder(Path(os.fsdecode(bytes(source["folder"]["bytes"]))))
        self.backend = self.tokenizer.backend_tokenizer
        # A file keeps whatever truncation and padding its tokenizer had when it was saved.
        self.backend.no_truncation()
        self.backend.no_padding()
        self.backend.encode_special_tokens = False
        self.added = self.backend.get_added_tokens_decoder()
        spelled = endings_among([token.content for token in self.added.values()])
        endings = {number for number in listed if isinstance(number, int)} | {number for number, token in self.added.items() if token.content in spelled}
        # Some models do not mark as special what their templates steer them with.
        templates = self.tokenizer.chat_template or ""
        template = "".join(templates.values()) if isinstance(templates, dict) else templates
        steering = {number for number, token in self.added.items() if token.special or number in endings or (token.content in template and token.content.strip())}
        self.guard = Guard(self.backend, steering)
        return sorted(endings)

    def open_gguf(self, metadata: dict[str, Any]) -> list[Any]:
        transformers = import_transformers()
        from tokenizers import Tokenizer

        fields = {key.removeprefix("tokenizer.ggml."): value for key, value in metadata.items()}
        saved = described(fields)
        if fields["model"] == "llama":
            fields = {"bos_token_id": 1, "eos_token_id": 2} | fields
        self.tokenizer = transformers.TokenizersBackend(tokenizer_object=Tokenizer.from_str(json.dumps(saved)), chat_template=metadata.get("tokenizer.chat_template"))
        self.names = {f"{role}_token": fields["tokens"][fields[f"{role}_token_id"]] for role in ("bos", "eos") if f"{role}_token_id" in fields}
        if fields.get("add_bos_token", fields["model"] == "llama" or saved["model"]["ignore_merges"]):
            self.first_ids = [fields["bos_token_id"]]
        return [fields.get(f"{role}_token_id") for role in ("eos", "eot", "eom", "fim_pad", "fim_rep", "fim_sep")]

    def open_folder(self, folder: Path) -> list[Any]:
        transformers = import_transformers()
        if not (folder / "tokenizer.json").is_file():  # transformers might make up an empty one
            refuse(f"{folder / 'tokenizer.json'}: there is no such file")
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False, mistral_format=False)
            configs = [json.loads(path.read_bytes()) for path in (folder / "config.json", folder / "generation_config.json") if path.exists()]
        except Exception as error:  # noqa: BLE001  transformers raises errors of every type
            refuse(f"{folder}: transformers cannot read its tokenizer or its settings: {type(error).__name__}: {error}")
        listed = [self.tokenizer.eos_token_id, *(config.get("eos_token_id") for config in configs)]
        return [number for each in listed for number in (each if isinstance(each, list) else [each])]

    def encode(self, text: str) -> list[int]:
        return self.first_ids + self.guard.encode(text, is_whole=True)

    def encode_chat(self, messages: list[dict[str, str]]) -> list[int]:
        # A reply shows no special token, but may have others, such as <think>, that the model wrote as tokens.
        own = {token.content for number, token in self.added.items() if number in self.written and not token.special}
        hidden = [each | {"content": self.guard.swap(each["content"], but=own if each["role"] == "assistant" else ())} for each in messages]
        text = self.render(hidden)
        found = (number for each in messages if each["role"] != "assistant" for number in self.backend.encode(each["content"], add_special_tokens=False).ids)
        if hidden == messages and self.guard.controls.isdisjoint(found):
            ids: list[int] = self.backend.encode(text, add_special_tokens=False).ids
        else:  # swapped again, the template's tokens are the aliases, and the messages are as they were
            ids = self.guard.encode(self.guard.swap(text), is_whole=False)
        return ids if ids[:1] == self.first_ids else self.first_ids + ids

    def render(self, messages: list[dict[str, str]]) -> str:
        """The template comes with the model, so it runs in Jinja's sandbox, and not for long."""
        import jinja2

        if [int(part) for part in jinja2.__version__.split(".")[:3]] < [3, 1, 6]:
            refuse("Jinja's sandbox is not safe before 3.1.6: pip install --upgrade jinja2")
        if not self.tokenizer.chat_template:
            refuse("the model has no chat template; take its Instruct or Chat version")
        signal.signal(signal.SIGALRM, lambda *_: refuse("it takes over 5 seconds"))
        signal.alarm(5)
        try:
            return str(self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False, **self.names))
        except Exception as error:  # noqa: BLE001  and so does a template
            refuse(f"the model's chat template failed: {error}")
        finally:
            signal.alarm(0)

    def start(self, before: list[int]) -> None:
        self.shown: list[int] = before
        self.waiting: list[int] = []

    def add(self, number: int | None) -> str:
        """A token's text depends on those before it, and may be only part of a character."""
        self.waiting += [] if number is None else [number]
        self.written.update(self.waiting)
        old, new = (str(self.backend.decode(self.shown + more)) for more in ([], self.waiting))
        if len(new) <= len(old) or (number is not None and new.endswith("\N{REPLACEMENT CHARACTER}")):
            return ""
        self.shown, self.waiting = self.waiting, []
        return new[len(old) :]


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C may be meant to end only a reply
    answers, sys.stdout = sys.stdout, sys.stderr  # so that what a library prints is not taken for an answer
    server = Server()
    for line in sys.stdin.buffer:
        try:
            method, argument = json.loads(line)
            answer = {"result": getattr(server, method)(argument)}
        except ImportError as missing:
            answer = {"error": f"text needs Python's {missing.name}: pip install transformers jinja2"}
        except KeyError as missing:
            answer = {"error": f"the model's tokenizer lacks {missing}"}
        except Exception as failure:  # noqa: BLE001  tokenizers raises no narrower type
            answer = {"error": str(failure)}
        print(json.dumps(answer), file=answers, flush=True)
