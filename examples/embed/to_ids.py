"""to_ids.py FOLDER TEXTS.txt IDS.npy: tokenises each line for embed, and pads the rows with -1.

Needs: pip install numpy tokenizers
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy
from tokenizers import Tokenizer


def main(folder: Path, texts: Path, out: Path) -> None:
    # A file keeps whatever truncation and padding its tokenizer had when it was saved.
    saved = json.loads((folder / "tokenizer.json").read_bytes()) | {"truncation": None, "padding": None}
    loaded = Tokenizer.from_str(json.dumps(saved))
    # From version 1, only a compiled tokenizer encodes; before it, there is no such step.
    tokenizer: Any = loaded.compile() if hasattr(loaded, "compile") else loaded
    settings = folder / "sentence_bert_config.json"
    most = json.loads(settings.read_bytes())["max_seq_length"] if settings.exists() else 512

    with texts.open(encoding="utf-8-sig") as lines:
        rows = [list(tokenizer.encode(line.rstrip("\n")).ids) for line in lines]
    if not rows:
        raise ValueError(f"{texts} is empty")
    ids = numpy.full((len(rows), min(max(map(len, rows)), most)), -1, numpy.int64)
    for number, row in enumerate(rows):
        if len(row) > most:
            print(f"to_ids.py: line {number + 1} is cut to the model's {most} tokens", file=sys.stderr)
            row = row[: most - 1] + row[-1:]
        ids[number, : len(row)] = row
    with out.open("wb") as file:
        numpy.save(file, ids)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        main(*map(Path, sys.argv[1:]))
    except UnicodeError:
        sys.exit(f"to_ids.py: {sys.argv[2]} is not UTF-8")
    except (OSError, ValueError) as error:
        sys.exit(f"to_ids.py: {error}")
