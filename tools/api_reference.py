"""Writes docs/api.md from the public headers and their /// comments, which Doxygen reads."""

from __future__ import annotations

import argparse
import difflib
import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from environment import ensure

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include/kerata"
PAGE = ROOT / "docs/api.md"
WIDTH = 120

DOXYFILE = """
RECURSIVE = YES
EXTRACT_ALL = YES
INHERIT_DOCS = NO
AUTOLINK_SUPPORT = NO
GENERATE_HTML = NO
GENERATE_LATEX = NO
GENERATE_XML = YES
XML_PROGRAMLISTING = NO
QUIET = YES
WARN_AS_ERROR = FAIL_ON_WARNINGS
"""

INTRODUCTION = """# API reference

`make docs` writes this page from the comments in [include/kerata](../include/kerata), so edit those. Names are in the
namespace `kerata`. A struct's members are listed in the order that designated initializers must follow. Overrides that
have no comment are left out.
"""

# What goes before and after the text of each element that a comment may become.
MARKUP = {
    "para": ("", "\n\n"),
    "computeroutput": ("`", "`"),
    "emphasis": ("*", "*"),
    "bold": ("**", "**"),
    "itemizedlist": ("\n\n", ""),
    "listitem": ("- ", ""),
    "verbatim": ("\n\n```cpp\n", "```"),
    "ndash": ("--", ""),
    "ref": ("", ""),
}


@dataclass
class Header:
    """What one header declares: outside any class, and as classes."""

    path: str
    members: list[tuple[str, Element]] = field(default_factory=list)  # Each with its namespace.
    classes: list[Element] = field(default_factory=list)


def text(element: Element, child: str) -> str:
    found = element.find(child)
    return "" if found is None else " ".join("".join(found.itertext()).split())


def position(element: Element) -> tuple[str, int]:
    location = element.find("location")
    assert location is not None
    return Path(location.attrib["file"]).as_posix(), int(location.attrib["line"])


def name_of(compound: Element) -> str:
    return text(compound, "compoundname").removeprefix("kerata").removeprefix("::")


def markdown(element: Element) -> str:
    """The contents of an element of a comment."""
    parts = [element.text or ""]
    for child in element:
        if child.tag not in MARKUP:
            sys.exit(f"Doxygen found <{child.tag}> in a comment; put it in backticks: {''.join(element.itertext())}")
        before, after = MARKUP[child.tag]
        parts += [before, markdown(child), after, child.tail or ""]
    return "".join(parts)


def comment(element: Element) -> str:
    parts = (
        markdown(found).strip() for kind in ("brief", "detailed") for found in element.findall(f"{kind}description")
    )
    return re.sub(r" +\n", "\n", re.sub(r"\n\s*\n *", "\n\n", "\n\n".join(parts))).strip()


def respace(code: str) -> str:
    """Doxygen writes `vector< T > &v=0`, and the headers `vector<T>& v = 0`."""
    code = re.sub(r"(?<=\w)< ", "<", code)
    code = re.sub(r"(?<!-) >(?![=\w])", ">", code)
    code = re.sub(r" ?(&&?|\*)(\.\.\.)?(?=[\w,)>=]|$| \w)(?<! && )", r"\1\2 ", code)
    code = re.sub(r"(?<=[\w)] |.[\w)])(?<!operator) ?=(?!=) ?", " = ", code)
    return re.sub(r" +([,)>])", r"\1", re.sub(" +", " ", code)).strip()


def template_of(element: Element) -> str:
    parameters = []
    for parameter in element.findall("templateparamlist/param"):
        default = text(parameter, "defval")
        parameters.append(f"{text(parameter, 'type')} {text(parameter, 'declname')}" + (default and f" = {default}"))
    return f"template <{respace(', '.join(parameters))}> " if parameters else ""


def declaration(member: Element) -> str:
    kind, name, of_type = member.attrib["kind"], text(member, "name"), respace(text(member, "type"))
    if kind == "enum":
        values = [(text(value, "name"), comment(value)) for value in member.findall("enumvalue")]
        if not any(remark for _, remark in values):
            return f"enum class {name} {{ {', '.join(value for value, _ in values)} }};"
        body = "".join(f"  {value},{remark and f'  // {remark}'}\n" for value, remark in values)
        return f"enum class {name} {{\n{body}}};"
    if kind == "typedef":
        return f"{template_of(member)}using {name} = {of_type};"
    words = [word for word in ("static", "explicit", "constexpr") if member.get(word) == "yes"]
    words += ["virtual"] * (member.get("virt", "non-virtual") != "non-virtual") + ["friend"] * (kind == "friend")
    initializer = text(member, "initializer")
    rest = respace(text(member, "argsstring")) + (" " if initializer.startswith("=") else "") + initializer
    code = " ".join(filter(None, [*words, of_type, name])) + rest + ";"
    constraint = text(member, "requiresclause")
    head = filter(None, [template_of(member).strip(), constraint and f"  requires {constraint}"])
    # Lines break only between parameters.
    lines = textwrap.wrap(
        re.sub("(?<!,) ", "\0", code), WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join([*head, *lines]).replace("\0", " ")


def commented(member: Element) -> list[str]:
    lines = textwrap.wrap(" ".join(comment(member).split()), WIDTH, initial_indent="// ", subsequent_indent="// ")
    return [*lines, declaration(member)]


def code_block(lines: list[str]) -> str:
    return "\n".join(["```cpp", *lines, "```"]) if lines else ""


def is_listed(member: Element) -> bool:
    if member.get("prot") == "private" or text(member, "type") in ("class", "friend class"):
        return False
    return bool(comment(member)) or "override" not in text(member, "argsstring")


def table(members: list[Element]) -> str:
    rows = [["member", "type", "default", "meaning"], ["---"] * 4]
    for member in members:
        default = text(member, "initializer").removeprefix("=").strip().removesuffix("{}")
        code = [text(member, "name"), respace(text(member, "type")), default]
        rows.append([*(cell and f"`{cell}`" for cell in code), " ".join(comment(member).split())])
    used = [column for column in range(4) if any(row[column] for row in rows[2:])]
    return "\n".join("| " + " | ".join(row[column].replace("|", r"\|") for column in used) + " |" for row in rows)


def class_section(compound: Element) -> Iterator[str]:
    yield f"### {name_of(compound)}"
    if compound.get("kind") == "concept":
        yield f"A concept. {comment(compound)}"
        yield code_block([text(compound, "initializer") + ";"])
        return
    bases = [f"`{respace(''.join(base.itertext()))}`" for base in compound.findall("basecompoundref")]
    template = template_of(compound).strip()
    notes = [f"Derives from {' and '.join(bases).replace('kerata::', '')}."] if bases else []
    notes += [f"A `{template}`."] if template else []
    yield comment(compound)
    yield " ".join(notes)
    members = sorted(filter(is_listed, compound.iter("memberdef")), key=position)
    if members and all(member.get("kind") == "variable" and member.get("static") == "no" for member in members):
        yield table(members)
        return
    public = [line for member in members if member.get("prot") == "public" for line in commented(member)]
    protected = [line for member in members if member.get("prot") == "protected" for line in commented(member)]
    yield code_block(public + (["", "protected:", *protected] if protected else []))


def header_section(header: Header) -> Iterator[str]:
    yield f"## {header.path}"
    # Doxygen merges what all the headers say above a namespace, and passes over a plain comment that stands alone.
    remarks = re.findall(r"^((?:///.*\n)+)namespace |^((?:// .*\n)+)\n", (HEADERS / header.path).read_text(), re.M)
    yield from (re.sub(r"^///? ?", "", "".join(remark), flags=re.M).strip() for remark in remarks)
    members = sorted(header.members, key=lambda entry: position(entry[1]))
    for namespace in dict.fromkeys(namespace for namespace, _ in members):
        yield f"In `kerata::{namespace}`:" if namespace else ""
        yield code_block([line for home, member in members if home == namespace for line in commented(member)])
    for compound in sorted(header.classes, key=position):
        yield from class_section(compound)


def index_row(header: Header) -> str:
    names = [name_of(compound) for compound in sorted(header.classes, key=position)]
    names += [text(member, "name") for _, member in header.members if member.get("kind") in ("function", "enum")]
    main = [name for name in dict.fromkeys(names) if not name.endswith("Options") and not name.startswith("operator")]
    return f"| [{header.path}](#{re.sub('[./]', '', header.path)}) | {', '.join(main)} |"


def read_headers(doxygen: Path) -> list[Header]:
    with tempfile.TemporaryDirectory() as folder:
        settings = f'{DOXYFILE}OUTPUT_DIRECTORY = "{folder}"\n'
        subprocess.run([doxygen, "-"], input=settings, text=True, cwd=HEADERS, check=True)
        files = sorted(Path(folder, "xml").glob("*.xml"))
        compounds = [compound for file in files for compound in ElementTree.parse(file).findall("compounddef")]

    headers: dict[str, Header] = {}

    def header_of(element: Element) -> Header:
        path, _ = position(element)
        return headers.setdefault(path, Header(path))

    for compound in compounds:
        if compound.get("kind") == "namespace":
            for member in compound.iter("memberdef"):
                header_of(member).members.append((name_of(compound), member))
        elif compound.get("kind") in ("class", "struct", "concept") and compound.get("prot") != "private":
            header_of(compound).classes.append(compound)
    return sorted(headers.values(), key=lambda header: ("/" in header.path, header.path))


def page(headers: list[Header]) -> str:
    index = "\n".join(["| header | declares |", "| --- | --- |", *map(index_row, headers)])
    parts = [INTRODUCTION.strip(), index, *(part for header in headers for part in header_section(header))]
    return "\n\n".join(filter(None, parts)) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is out of date")
    check = parser.parse_args().check
    wanted = page(read_headers(ensure(ROOT / "tools/docs.yml") / "bin/doxygen"))
    if not check:
        PAGE.write_text(wanted)
    elif changes := list(difflib.unified_diff(PAGE.read_text().splitlines(), wanted.splitlines(), lineterm="")):
        print(*changes[2:], "docs/api.md is out of date: run `make docs`", sep="\n")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
