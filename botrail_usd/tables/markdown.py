"""Markdown in which a user's names stay text."""

import re
from collections.abc import Iterable, Sequence


def escaped(words: str) -> str:
    """An underscore inside a word is no markup, and is left alone."""
    return re.sub(r"([\\|<>*`\[\]&~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(words.splitlines()))


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(escaped, columns), ["---"] * len(columns), *(map(escaped, row) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
