"""prompt.py LLAMA FOLDER --prompt TEXT [options]: turns text into ids for llama, and its ids into text."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

try:
    from tokenizers import Tokenizer
except ImportError:
    sys.exit("llama: --prompt needs Python's tokenizers: pip install tokenizers")


def ids_from(stream: IO[str]) -> Iterator[int]:
    digits = ""
    while letter := stream.read(1):
        if letter.isdigit():
            digits += letter
        else:
            yield int(digits)
            digits = ""


def ending_ids(folder: Path) -> set[int]:
    ids: set[int] = set()
    for path in folder.glob("*config.json"):
        try:
            found = json.loads(path.read_bytes()).get("eos_token_id")
        except ValueError as error:
            sys.exit(f"llama: {path}: it is damaged or cut off: {error}")
        ids.update(found if isinstance(found, list) else [found])
    return ids


def main(program: str, arguments: list[str]) -> int:
    options: dict[str, str] = {}
    words = iter(arguments)
    for word in words:
        if word.startswith("--"):
            options[word] = next(words)
        else:
            folder = Path(word)
    path = folder / "tokenizer.json"
    try:
        # A file keeps whatever truncation and padding its tokenizer had when it was saved.
        saved = json.loads(path.read_bytes()) | {"truncation": None, "padding": None}
        loaded = Tokenizer.from_str(json.dumps(saved))
        # From version 1, only a compiled tokenizer encodes; before it, there is no such step.
        tokenizer: Any = loaded.compile() if hasattr(loaded, "compile") else loaded
    except Exception as error:  # the library raises no narrower type
        sys.exit(f"llama: {path}: {error}")
    try:
        ids = list(tokenizer.encode(options.pop("--prompt").encode().decode()).ids)
    except UnicodeError:
        sys.exit("llama: the prompt is not UTF-8")
    if not ids:
        sys.exit("llama: the prompt is empty")
    options["--ids"] = "-"  # since a long list is too much for an argument
    endings = ending_ids(folder)

    # A token's text depends on those before it, and may be only part of a character.
    shown = len(tokenizer.decode(ids))
    command = [program, str(folder), *(word for option in options.items() for word in option)]
    list_file = tempfile.TemporaryFile("w+")
    list_file.write(",".join(map(str, ids)))
    list_file.seek(0)
    with list_file, subprocess.Popen(command, stdin=list_file, stdout=subprocess.PIPE, text=True) as llama:
        assert llama.stdout is not None
        for token in ids_from(llama.stdout):
            if token in endings:
                llama.terminate()
                print(flush=True)
                return 0
            ids.append(token)
            text = tokenizer.decode(ids).rstrip("\N{REPLACEMENT CHARACTER}")
            print(text[shown:], end="", flush=True)
            shown = max(shown, len(text))
    if llama.returncode == 0:
        print(flush=True)
    return llama.returncode


if __name__ == "__main__":
    for quiet_end in (signal.SIGPIPE, signal.SIGINT):
        signal.signal(quiet_end, signal.SIG_DFL)
    try:
        sys.exit(main(sys.argv[1], sys.argv[2:]))
    except OSError as failure:
        print(f"llama: {failure}", file=sys.stderr)
        os._exit(1)  # before Python tries the output again
