"""Any text as a prim name, and back.

A character that USD cannot spell becomes `_xHHHH_`, its code point. The name alone then gives the path, and
it composes as prim names do, which metadata holding the name would not.
"""

import re
from functools import lru_cache

from pxr import Sdf

GEOMETRY_CHILD = "_geometry"
_ESCAPE = re.compile(r"_x([0-9A-F]{4,6})_")
_LOOKS_ESCAPED = re.compile(r"_x[0-9A-F]{4}")


@lru_cache(maxsize=4096)
def to_identifier(name: str, *, ascii_only: bool = False) -> str:
    def spellable(text: str) -> bool:
        return (text.isascii() or (text.isprintable() and not ascii_only)) and _is_identifier(text)

    if spellable(name) and name != GEOMETRY_CHILD and not _ESCAPE.search(name):
        return name
    spelt = []
    for index, character in enumerate(name):
        reserved = _LOOKS_ESCAPED.match(name, index) or (index == 0 and name == GEOMETRY_CHILD)
        plain = not reserved and spellable(f"a{character}" if index else character)
        spelt.append(character if plain else f"_x{ord(character):04X}_")
    return "".join(spelt)


def from_identifier(identifier: str, *, ascii_only: bool = False) -> str:
    if "_x" not in identifier:
        return identifier
    try:
        name = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), identifier)
    except ValueError:
        return identifier
    return name if to_identifier(name, ascii_only=ascii_only) == identifier else identifier


def _is_identifier(text: str) -> bool:
    return "\0" not in text and bool(Sdf.Path.IsValidIdentifier(text))
