"""The text of an XML file, however it was saved."""

import re
from json import detect_encoding
from pathlib import Path

from botrail_usd.errors import BotrailError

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


def decoded(content: bytes) -> str:
    """The text of a file, without the NUL and Ctrl-Z characters that some tools pad its end with."""
    from bs4.dammit import EncodingDetector, UnicodeDammit

    # The order is fixed because a statistical guess misreads short names, and depends on what is installed. Unicode
    # comes before the declaration because editors change the encoding and leave the declaration.
    order = [detect_encoding(content), EncodingDetector.find_declared_encoding(content) or "utf-8", "cp1252", "latin-1"]
    text = UnicodeDammit(content, user_encodings=order, exclude_encodings=["utf-16"]).unicode_markup
    return (text or "").rstrip("\0\x1a")
