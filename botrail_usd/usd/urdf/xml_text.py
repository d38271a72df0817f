"""The text of an XML file, however it was saved."""

import re
from pathlib import Path

from botrail_usd.errors import BotrailError
from botrail_usd.files import decoded

# ROS takes a declaration that is not first, and `--` inside a comment; a strict parser takes neither.
_IGNORED = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml\s[^<>]*>", re.DOTALL)
_ENTITY = re.compile(r"<!ENTITY\s+(?:%\s+)?([^\s>]*)")


def xml_text(file: Path, content: bytes) -> str:
    """Without comments or declaration, and with every line where it was. A file that declares entities is refused."""
    text = re.sub(r"\r\n?", "\n", decoded(content))
    text = _IGNORED.sub(lambda match: "\n" * match[0].count("\n"), text)
    if entity := _ENTITY.search(text):
        line = text.count("\n", 0, entity.start()) + 1
        raise BotrailError(f"{file}, line {line}: <!ENTITY {entity[1]}>: entities are not expanded; write the text out")
    return text
