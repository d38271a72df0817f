"""A URDF file as XML elements that know their line."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from botrail_usd.errors import BotrailError
from botrail_usd.limits import MAX_URDF_BYTES
from botrail_usd.usd.urdf.xml_text import xml_text

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
# USD holds most values in single precision.
_LARGEST = 1e15


@dataclass(eq=False)
class Element:
    file: Path
    place: str
    tag: str
    attributes: dict[str, str]
    children: list["Element"] = field(default_factory=list)

    def describe(self, problem: str) -> str:
        name = f" name={self.attributes['name']!r}" if "name" in self.attributes else ""
        return f"{self.file}, {self.place}: <{self.tag}{name}>: {problem}"

    def error(self, problem: str) -> BotrailError:
        return BotrailError(self.describe(problem))

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def optional(self, tag: str) -> "Element":
        """The first such child, or an empty one, whose attributes take their defaults."""
        return next(iter(self.all(tag)), None) or Element(self.file, self.place, tag, {})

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
            hint = "; load xacro with Robot.from_xacro" if "$" in text else "; decimals take a point" * ("," in text)
            raise self.error(f"{attribute}={text!r} must be {wanted}{hint}")
        return tuple(map(float, words))


def read_text(file: Path) -> str:
    """The XML of a URDF or xacro file."""
    try:
        if (size := file.stat().st_size) > MAX_URDF_BYTES:
            raise BotrailError(f"{file}: {size:,} bytes is past the limit of {MAX_URDF_BYTES:,}; is it a URDF file?")
        if size == 0:
            raise BotrailError(f"{file}: the file is empty; save or export it again")
        return xml_text(file, file.read_bytes())
    except OSError as error:
        raise BotrailError(f"{file}: cannot be read ({error.strerror})") from error


def parse_elements(file: Path, text: str, expanded: bool = False) -> Element:
    """The top element of `text`. If that was `expanded` from xacro, its lines are not those of the file."""
    document = Element(file, "", "", {})
    open_elements = [document]
    parser = expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(file, "as expanded" if expanded else f"line {parser.CurrentLineNumber}", tag, attributes)
        if tag.startswith("xacro:"):
            raise element.error("this is a xacro file; load it with Robot.from_xacro")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        inside = f" inside <{open_elements[-1].tag}>" if len(open_elements) > 1 else ""
        problem = expat.ErrorString(error.code)
        raise BotrailError(f"{file}, line {error.lineno}: not well-formed XML{inside} ({problem})") from error
    return document.children[0]
