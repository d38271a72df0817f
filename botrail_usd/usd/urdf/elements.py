"""A URDF file as XML elements that know their line."""

import codecs
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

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
_IGNORED = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml\s[^>]*>", re.DOTALL)
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
# USD holds most values in single precision.
_LARGEST = 1e15


@dataclass(eq=False)
class Element:
    file: Path
    line: int
    tag: str
    attributes: dict[str, str]
    children: list["Element"] = field(default_factory=list)

    def error(self, problem: str) -> BotrailError:
        name = f" name={self.attributes['name']!r}" if "name" in self.attributes else ""
        return BotrailError(f"{self.file}, line {self.line}: <{self.tag}{name}>: {problem}")

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def optional(self, tag: str) -> "Element":
        """The first such child, or an empty one, whose attributes take their defaults."""
        return next(iter(self.all(tag)), None) or Element(self.file, self.line, tag, {})

    def required(self, tag: str) -> "Element":
        if not self.all(tag):
            raise self.error(f"it needs a <{tag}> element")
        return self.all(tag)[0]

    def text(self, attribute: str) -> str:
        if not self.attributes.get(attribute, "").strip():
            raise self.error(f"it needs a {attribute!r} attribute")
        return self.attributes[attribute]

    def numbers(self, attribute: str, count: int, default: tuple[float, ...] | None = None) -> tuple[float, ...]:
        values = self._numbers(attribute, count, default)
        if any(abs(value) > _LARGEST for value in values):
            raise self.error(f"{attribute}={self.attributes[attribute]!r} is too large")
        return values

    def number(self, attribute: str, default: float | None = None) -> float:
        return self.numbers(attribute, 1, None if default is None else (default,))[0]

    def limit(self, attribute: str) -> float:
        """A number that is zero unless stated, and infinite where it is huge."""
        (value,) = self._numbers(attribute, 1, (0.0,))
        return value if abs(value) <= _LARGEST else math.copysign(math.inf, value)

    def _numbers(self, attribute: str, count: int, default: tuple[float, ...] | None) -> tuple[float, ...]:
        if default is not None and not self.attributes.get(attribute, "").strip():
            return default
        text = self.text(attribute)
        words = text.split()
        if len(words) != count or not all(map(_NUMBER.fullmatch, words)):
            wanted = "a number" if count == 1 else f"{count} numbers with spaces between them"
            hint = "; expand the file with xacro first" if "$" in text else "; decimals take a point" * ("," in text)
            raise self.error(f"{attribute}={text!r} must be {wanted}{hint}")
        return tuple(map(float, words))


def read_elements(file: Path) -> Element:
    """The file's top element."""
    document = Element(file, 0, "", {})
    open_elements = [document]
    parser = expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(file, parser.CurrentLineNumber, tag, attributes)
        if tag.startswith("xacro:"):
            raise element.error("this is a xacro file; expand it to URDF with xacro first")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise BotrailError(
            f"{file}, line {parser.CurrentLineNumber}: <!ENTITY {name}>: entities are not expanded; write the text out"
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.EntityDeclHandler = refuse_entity
    text = re.sub(r"\r\n?", "\n", _decoded(file)).rstrip("\0\x1a")
    try:
        parser.Parse(_IGNORED.sub(lambda match: "\n" * match[0].count("\n"), text), True)
    except expat.ExpatError as error:
        inside = f" inside <{open_elements[-1].tag}>" if len(open_elements) > 1 else ""
        problem = expat.ErrorString(error.code)
        raise BotrailError(f"{file}, line {error.lineno}: not well-formed XML{inside} ({problem})") from error
    return document.children[0]


def _decoded(file: Path) -> str:
    try:
        content = file.read_bytes()
    except OSError as error:
        raise BotrailError(f"{file}: cannot be read ({error.strerror})") from error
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
