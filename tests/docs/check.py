"""Holds the README and docs/ to the code: check.py COMPILER LIBRARY, a built quoin::compiled.

A `cpp` block with a `main` is run, and must print each line of the `text` block that comes next. A
`cmake` block builds the program after it. Other `cpp` blocks are only compiled, after
names.hpp: at file scope if they start with an #include, a template or a namespace, else as a body.
A `c` block quotes the source.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COMPILE = [sys.argv[1], "-std=c++20", "-DQUOIN_COMPILED", f"-I{ROOT / 'include'}"]


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    place: str  # as #line takes it

    def is_program(self) -> bool:
        return self.language == "cpp" and "int main(" in self.text


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    return [
        Block(found[1], found[2], f'{len(text[: found.start(2)].splitlines()) + 1} "{page}"')
        for found in re.finditer(r"^```(cpp|c|cmake|text)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    ]


def compile_fragments(blocks: list[Block]) -> None:
    parts = [f'#include "{HERE / "names.hpp"}"']
    for block in blocks:
        code = f"#line {block.place}\n{block.text}"
        at_file_scope = block.text.startswith(("#include", "template", "namespace"))
        parts.append(code if at_file_scope else f"void block_{len(parts)}() {{\n{code}}}")
    subprocess.run([*COMPILE, "-fsyntax-only", "-xc++", "-"], input="\n".join(parts), text=True, check=True)


def run_program(before: Block, program: Block, after: Block) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "main.cpp").write_text(f"#line {program.place}\n{program.text}", encoding="utf-8")
        if before.language == "cmake":
            (folder / "CMakeLists.txt").write_text(before.text, encoding="utf-8")
            (folder / "quoin").symlink_to(ROOT)
            commands = [["cmake", "-B", "build", f"-DCMAKE_RUNTIME_OUTPUT_DIRECTORY={folder}"], ["cmake", "--build", "build"]]
        else:
            commands = [[*COMPILE, "main.cpp", str(Path(sys.argv[2]).resolve()), "-lOpenCL", "-pthread", "-o", "first"]]
        for command in commands:
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        result = subprocess.run(folder / "first", stdout=subprocess.PIPE, text=True, check=False)
    wanted = after.text if after.language == "text" else ""
    is_right = result.returncode == 0 and all(line in result.stdout for line in wanted.splitlines())
    assert is_right, f"line {program.place} gave status {result.returncode}, and printed:\n{result.stdout}"


def main() -> None:
    blocks = [block for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] for block in blocks_of(page)]
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("include/**/*.hpp"))
    for block in blocks:
        assert block.language != "c" or block.text.strip() in source, f"line {block.place} is not in the source"
    compile_fragments([block for block in blocks if block.language == "cpp" and not block.is_program()])
    programs = [each for each in zip(blocks[-1:] + blocks, blocks, blocks[1:] + blocks) if each[1].is_program()]
    with ThreadPoolExecutor(cpu_count()) as pool:
        list(pool.map(run_program, *zip(*programs)))
    print(f"{len(blocks)} blocks hold, and {len(programs)} of them were run")


if __name__ == "__main__":
    main()
