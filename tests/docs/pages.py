"""Reads a Markdown page into its code, its links and its anchors."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Excerpt:
    path: Path
    line: int
    text: str

    def problem(self, message):
        return f"{self.path}:{self.line}: {message}"


class Page:
    def __init__(self, path):
        self.path = path
        self.text = path.read_text()
        self.spans, self.links, self.anchors = [], [], set()
        self._blocks = []
        self._headings = Counter()
        previous = None
        for token in MarkdownIt("commonmark").enable("table").parse(self.text):
            if token.type == "fence":
                self._blocks.append((token.info.strip(), Excerpt(path, token.map[0] + 2, token.content)))
            elif token.type == "code_block":
                self._blocks.append(("", Excerpt(path, token.map[0] + 1, token.content)))
            elif token.type == "inline":
                self._read_inline(token, is_heading=previous == "heading_open")
            previous = token.type

    def blocks(self, *languages):
        """An indented block has the language ""."""
        return [block for language, block in self._blocks if language in languages]

    def _read_inline(self, token, is_heading):
        line = token.map[0] + 1
        for child in token.children:
            if child.type == "code_inline":
                self.spans.append(Excerpt(self.path, line, child.content))
            elif child.type in ("link_open", "image"):
                self.links.append(Excerpt(self.path, line, child.attrGet("href") or child.attrGet("src") or ""))
        if is_heading:  # GitHub's rule.
            anchor = re.sub(r"[^\w\- ]", "", "".join(child.content for child in token.children).lower()).replace(
                " ", "-"
            )
            self.anchors.add(f"{anchor}-{self._headings[anchor]}" if self._headings[anchor] else anchor)
            self._headings[anchor] += 1


read_page = cache(Page)


def manual():
    """The pages that people write for users."""
    return [read_page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if path.name != "api.md"]


def every_page():
    found = [
        *ROOT.glob("*.md"),
        *(path for top in ("docs", "bench", "src", "tests") for path in (ROOT / top).rglob("*.md")),
    ]
    return [read_page(path) for path in sorted(found)]


def broken_links(page):
    for link in page.links:
        address = urlsplit(link.text)
        if address.scheme:
            continue
        target = (page.path.parent / unquote(address.path)).resolve() if address.path else page.path
        if not target.exists():
            yield link.problem(f"{link.text} is no file")
        elif address.fragment and target.suffix == ".md" and address.fragment not in read_page(target).anchors:
            yield link.problem(f"{link.text} is no heading")
