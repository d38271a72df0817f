"""The manual's pages, and the code in them."""

import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    line: int
    lead: str  # the paragraph above it


def page_name(page):
    return page.name


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def spans(page, *kinds):
    """The links, images or pieces of code inside its prose and tables."""
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def blocks(page):
    found, lead = [], ""
    for token in tokens(page):
        if token.type == "inline":
            lead = token.content
        elif token.type in ("fence", "code_block"):
            found.append(Block(token.info or "sh", token.content, token.map[0] + 1, lead))
    return found


def command_lines(block):
    """The arguments of each call of `botrail-usd`."""
    lines = block.code.replace("\\\n", " ").splitlines() if block.language == "sh" else []
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("botrail-usd ")]
