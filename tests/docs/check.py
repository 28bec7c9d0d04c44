"""Compiles the C++ of the README and of docs/: check.py COMPILER [ARGUMENT...]

A block that starts with an #include, a template or a namespace is code at file scope. Any other is
the body of a function. names.hpp declares what the blocks take for granted.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def source_of(pages: list[Path]) -> str:
    parts = [f'#include "{HERE / "names.hpp"}"']
    for page in pages:
        text = page.read_text(encoding="utf-8")
        for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            line = text.count("\n", 0, block.start(1)) + 1
            code = f'#line {line} "{page}"\n{block[1]}'
            at_file_scope = block[1].startswith(("#include", "template", "namespace"))
            parts.append(code if at_file_scope else f"void block_{len(parts)}() {{\n{code}}}")
    return "\n".join(parts)


def main() -> int:
    source = source_of([ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))])
    command = [*sys.argv[1:], "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'include'}", "-xc++", "-"]
    status = subprocess.run(command, input=source, text=True).returncode
    print(f"{source.count('#line')} blocks {'compile' if status == 0 else 'do not all compile'}")
    return status


if __name__ == "__main__":
    sys.exit(main())
