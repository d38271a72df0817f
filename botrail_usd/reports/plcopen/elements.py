"""Small helpers that make the elements of PLCopen XML."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement

from botrail_usd.tables.text import printable

PLCOPEN = "http://www.plcopen.org/xml/tc6_0201"
_XHTML = "http://www.w3.org/1999/xhtml"


def child(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items() if value is not None})


def add_text(parent: Element, tag: str, lines: Iterable[str]) -> None:
    """Text for people, or Structured Text. The format has both inside an element of XHTML."""
    child(child(parent, tag), "xhtml", xmlns=_XHTML).text = "\n".join(map(printable, lines))
