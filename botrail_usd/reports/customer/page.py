"""The HTML of the customer's page. It has no script, and loads nothing."""

import io
from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib import metadata, resources

import numpy as np
from numpy.typing import NDArray

from botrail_usd.reports.customer.figures import Tile
from botrail_usd.reports.verdict import VerdictRow

_MOST_ROWS = 500
_MOST_FAILURES = 10
_MARKED = {"passed": "good", "met": "good", "failed": "bad", "not met": "bad"}


def whole(title: str, parts: Iterable[str]) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{style}</style>'
    )
    footer = f"Simulated with botrail_usd {metadata.version('botrail-usd')}. This is no safety assessment."
    body = "\n".join([f"<h1>{escape(title)}</h1>", *parts, f"<footer>{footer}</footer>"])
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def verdict(outcomes: Sequence[VerdictRow]) -> str:
    failures = [f"{each.name}: {failure}" for each in outcomes for failure in each.failures]
    if failures:
        failed = sum(each.result == "failed" for each in outcomes)
        more = [f"… and {len(failures) - _MOST_FAILURES:,} more"] if len(failures) > _MOST_FAILURES else []
        heading = f"The cell fails {failed} of {len(outcomes)} tests."
        return f'<div class="verdict bad"><b>{heading}</b>{bullets([*failures[:_MOST_FAILURES], *more])}</div>'
    passed = sum(each.result == "passed" for each in outcomes)
    skipped = [f"Not tested: {each.name} ({each.detail})." for each in outcomes if each.result == "skipped"]
    heading = "The cell passes the tests that were made." if skipped else "The cell works in simulation."
    detail = " ".join([f"{passed} of {len(outcomes)} tests passed; they are listed below.", *skipped])
    return f'<div class="verdict {"partial" if skipped else "good"}"><b>{heading}</b> {escape(detail)}</div>'


def tiles(figures: Iterable[Tile]) -> str:
    each = (
        f"<div><span>{escape(label)}</span><b>{escape(figure)}</b><small>{escape(detail)}</small></div>"
        for label, figure, detail in figures
    )
    return f'<div class="tiles">{"".join(each)}</div>'


def section(heading: str, *parts: str) -> str:
    return f"<section><h2>{escape(heading)}</h2>{''.join(parts)}</section>"


def bullets(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def table(columns: Sequence[str], rows: Sequence[Sequence[str]], figures: Sequence[int]) -> str:
    def row(tag: str, texts: Sequence[str]) -> str:
        kinds = ("figure" if place in figures else _MARKED.get(text, "") for place, text in enumerate(texts))
        cells = (f'<{tag} class="{kind}">{escape(text)}</{tag}>' for kind, text in zip(kinds, texts, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(row("td", texts) for texts in rows[:_MOST_ROWS])
    more = note(f"… and {len(rows) - _MOST_ROWS:,} more rows.") if len(rows) > _MOST_ROWS else ""
    return f"<table><thead>{row('th', columns)}</thead><tbody>{body}</tbody></table>{more}" if rows else ""


def svg(content: bytes, description: str) -> str:
    return _image("svg+xml", content, description)


def picture(pixels: NDArray[np.uint8]) -> str:
    from PIL import Image

    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=90)
    return _image("jpeg", buffer.getvalue(), "A picture of the cell")


def _image(kind: str, content: bytes, description: str) -> str:
    return f'<img alt="{description}" src="data:image/{kind};base64,{b64encode(content).decode()}">'
