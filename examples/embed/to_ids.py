"""to_ids.py FOLDER TEXTS.txt IDS.npy: tokenises each line for embed, and pads the rows with -1.

Needs: pip install transformers
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy


def open_tokenizer(folder: Path) -> Any:
    os.environ.update(HF_HUB_OFFLINE="1", TRANSFORMERS_VERBOSITY="error")
    from transformers import AutoTokenizer

    (folder / "tokenizer.json").stat()  # without it, transformers might make up an empty one
    # A line that spells [SEP] is text like any other.
    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False, split_special_tokens=True)


def main(folder: Path, texts: Path, out: Path) -> None:
    tokenizer = open_tokenizer(folder)
    settings = folder / "sentence_bert_config.json"
    most = json.loads(settings.read_bytes())["max_seq_length"] if settings.exists() else 512

    with texts.open(encoding="utf-8-sig") as lines:
        rows = [tokenizer.encode(line.rstrip("\n")) for line in lines]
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
    except ImportError as missing:
        sys.exit(f"to_ids.py: it needs Python's {missing.name}: pip install transformers")
    except UnicodeError:
        sys.exit(f"to_ids.py: {sys.argv[2]} is not UTF-8")
    except (OSError, ValueError) as error:
        sys.exit(f"to_ids.py: {error}")
