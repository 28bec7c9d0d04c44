"""check_models.py EXAMPLES BACKEND...: runs embed, search, classify and train on real models and data.

The answers in models.json are PyTorch's, through transformers. `check_models.py --record` makes them
again, and needs torch and transformers.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy
from huggingface_hub import snapshot_download
from matplotlib import cbook
from PIL import Image

HERE = Path(__file__).resolve().parent
ANSWERS = HERE / "models.json"
TEXTS = ["A cat sits on the mat.", "Interest rates rose again in März, and the markets fell sharply.", "", "The kitten lies on a rug"]
PHOTO = Path(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))


def model(name: str) -> str:
    return str(snapshot_download(name, allow_patterns=["*config.json", "model.safetensors", "tokenizer.json"]))


def run(*command: object, status: int = 0) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert result.returncode == status, result
    return result.stderr if status else result.stdout


def record(encoder: str, resnet: str) -> None:
    import torch
    import transformers

    batch = transformers.AutoTokenizer.from_pretrained(encoder)(TEXTS, padding=True, return_tensors="pt")
    tokens = transformers.AutoModel.from_pretrained(encoder)(**batch).last_hidden_state
    vectors = torch.nn.functional.normalize((tokens * batch["attention_mask"][..., None]).sum(1))
    pixels = transformers.AutoImageProcessor.from_pretrained(resnet)(Image.open(PHOTO), return_tensors="pt")
    best = transformers.AutoModelForImageClassification.from_pretrained(resnet)(**pixels).logits[0].softmax(0).topk(5)
    answers = {"vectors": vectors.double().round(decimals=6), "classes": best.indices, "chances": best.values}
    ANSWERS.write_text(json.dumps({name: values.tolist() for name, values in answers.items()}) + "\n")


def check_embed(examples: Path, folder: str, backend: str, scratch: Path, wanted: Any) -> None:
    texts, ids, vectors = scratch / "texts.txt", scratch / "ids.npy", scratch / "vectors.npy"
    texts.write_bytes(("\N{ZERO WIDTH NO-BREAK SPACE}" + "\r\n".join(TEXTS)).encode())
    run(sys.executable, HERE.parent / "examples/embed/to_ids.py", folder, texts, ids)
    run(examples / "embed", folder, ids, vectors, "--backend", backend)
    error = numpy.abs(numpy.load(vectors) - wanted).max()
    assert error < 1e-4, error
    nearest = run(examples / "search", "--top", 2, vectors, vectors).splitlines()[1].split()
    assert nearest[:3] == ["0", "2", "3"], nearest
    numpy.save(ids, [[101, 40000]])
    assert "index 40000" in run(examples / "embed", folder, ids, vectors, "--backend", backend, status=1)
    print(f"embed, {backend}: within {error:.1e}")


def check_classify(examples: Path, folder: str, backend: str, scratch: Path, classes: Any, chances: Any) -> None:
    pictures = [PHOTO]
    if backend == "cpu":  # as a phone that was held on its side saves it
        turned = Image.Exif()
        turned[0x0112] = 6
        pictures.append(scratch / "turned.jpg")
        Image.open(PHOTO).rotate(90, expand=True).save(pictures[1], exif=turned, quality=100, subsampling=0)
    lines = run(examples / "classify", folder, *pictures, "--backend", backend).splitlines()
    for first in range(1, len(lines), 6):
        found = numpy.array([line.split()[:2] for line in lines[first : first + 5]], float)
        assert found[:, 1].tolist() == classes and numpy.abs(found[:, 0] - chances).max() < 0.02, lines
    assert "cannot be read as" in run(examples / "classify", folder, ANSWERS, "--backend", "cpu", status=1)
    print(f"classify, {backend}: {lines[1].strip()}")


def check_train(examples: Path, backend: str, scratch: Path) -> None:
    from safetensors.numpy import load_file

    said = run(examples / "train", scratch / "weights.safetensors", "--backend", backend)
    assert float(said.split("%")[0].split()[-1]) >= 88, said
    weights = load_file(scratch / "weights.safetensors")
    assert weights["0"].shape == (3, 3, 1, 16) and abs(weights["2"].mean() - 1) < 0.1
    print(f"train, {backend}: {said.strip()}")


def main() -> None:
    encoder, resnet = model("sentence-transformers/all-MiniLM-L6-v2"), model("microsoft/resnet-50")
    if sys.argv[1:] == ["--record"]:
        return record(encoder, resnet)
    answers = json.loads(ANSWERS.read_bytes())
    for backend in sys.argv[2:] or sys.exit(__doc__):
        with tempfile.TemporaryDirectory() as scratch:
            check_embed(Path(sys.argv[1]), encoder, backend, Path(scratch), answers["vectors"])
            check_classify(Path(sys.argv[1]), resnet, backend, Path(scratch), answers["classes"], answers["chances"])
            check_train(Path(sys.argv[1]), backend, Path(scratch))


if __name__ == "__main__":
    main()
