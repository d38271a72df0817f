"""The text of an XML file, however it was saved."""

import codecs
import re
from pathlib import Path

from botrail_usd.errors import BotrailError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (b"<\0", "utf-16-le"),
    (b"\0<", "utf-16-be"),
)
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
# ROS takes a declaration that is not first, and `--` inside a comment; a strict parser takes neither.
_IGNORED = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml\s[^<>]*>", re.DOTALL)
_ENTITY = re.compile(r"<!ENTITY\s+(?:%\s+)?([^\s>]*)")


def xml_text(file: Path, content: bytes) -> str:
    """Without comments or declaration, and with every line where it was. A file that declares entities is refused."""
    text = re.sub(r"\r\n?", "\n", _decoded(content)).rstrip("\0\x1a")
    text = _IGNORED.sub(lambda match: "\n" * match[0].count("\n"), text)
    if entity := _ENTITY.search(text):
        line = text.count("\n", 0, entity.start()) + 1
        raise BotrailError(f"{file}, line {line}: <!ENTITY {entity[1]}>: entities are not expanded; write the text out")
    return text


def _decoded(content: bytes) -> str:
    marked = [encoding for mark, encoding in _BYTE_ORDER_MARKS if content.startswith(mark)]
    declared = _DECLARED_ENCODING.match(content)
    # Editors change the encoding and leave the declaration, and other text is hardly ever valid UTF-8.
    for encoding in (*marked, "utf-8", *([declared[1].decode()] if declared else []), "cp1252"):
        try:
            text = content.decode(encoding)
            text.encode()
        except (UnicodeError, LookupError):
            continue
        if "<" in text:
            return text
    return content.decode("latin-1")
