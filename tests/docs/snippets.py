"""Compiles the C++ of the pages. The compiler's messages name the page and its line."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from pages import ROOT
from workplace import BUILD

COMPILER = [*shlex.split(os.environ.get("KERATA_TEST_CXX", "c++")), "-std=c++20", f"-I{ROOT / 'include'}", "-xc++", "-"]
INCLUDE = re.compile(r"^#include .*", re.MULTILINE)

# These are built and run, with no prelude, so they must need no download and no other host.
PAGES_THAT_RUN = ("README.md", "docs/from-keras.md")


def located(block):
    return f'#line {block.line} "{block.path}"\n{INCLUDE.sub("", block.text)}'


def includes(blocks):
    return "".join(f"{line}\n" for block in blocks for line in INCLUDE.findall(block.text))


def is_program(block):
    return "int main(" in block.text


def errors(source, *options):
    done = subprocess.run([*COMPILER, *options], input=source, capture_output=True, text=True, check=False)
    return done.stderr if done.returncode else ""


def check(blocks):
    """The errors in the blocks, each of which is a program, or statements that may use what prelude.h declares."""
    source = f'#include "{Path(__file__).resolve().with_name("prelude.h")}"\n{includes(blocks)}namespace manual {{\n'
    for number, block in enumerate(blocks):
        if is_program(block):
            source += f"namespace program_{number} {{\n{located(block)}}}\n"
        else:
            source += f"int fragment_{number}() {{\n{located(block)}return 0;\n}}\n"
    return errors(source + "}\n", "-fsyntax-only", "-w")


def build(blocks, program):
    """Makes a program of one block that is one, or of blocks that follow each other in `main`. Returns the errors."""
    if len(blocks) == 1 and is_program(blocks[0]):
        source = includes(blocks) + located(blocks[0])
    else:
        source = f"{includes(blocks)}int main() {{\n{''.join(map(located, blocks))}}}\n"
    return errors(source, "-O0", "-o", program, f"-L{BUILD / 'lib'}", "-lkerata", f"-Wl,-rpath,{BUILD / 'lib'}")
