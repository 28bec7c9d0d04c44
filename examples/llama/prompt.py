"""prompt.py LLAMA FOLDER --prompt TEXT [options]: turns text into ids for llama, and its ids into text."""

import json
import subprocess
import sys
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
        loaded = Tokenizer.from_file(str(path))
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
    options["--ids"] = ",".join(map(str, ids))
    endings = ending_ids(folder)

    # A token's text depends on those before it, and may be only part of a character.
    shown = len(tokenizer.decode(ids))
    command = [program, str(folder), *(word for option in options.items() for word in option)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as llama:
        assert llama.stdout is not None
        for token in ids_from(llama.stdout):
            if token in endings:
                llama.terminate()
                print()
                return 0
            ids.append(token)
            text = tokenizer.decode(ids).rstrip("\N{REPLACEMENT CHARACTER}")
            print(text[shown:], end="", flush=True)
            shown = max(shown, len(text))
    if llama.returncode == 0:
        print()
    return llama.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
