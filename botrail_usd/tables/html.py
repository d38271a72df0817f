"""Tables for Jupyter, in which a user's names stay text."""

import html
from collections.abc import Iterable, Sequence
from itertools import islice

MOST_ROWS = 200


def table(caption: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A long table is cut short, and says by how much."""
    remaining = iter(rows)
    body = "".join(_row("td", row) for row in islice(remaining, MOST_ROWS))
    if more := sum(1 for _ in remaining):
        body += f'<tr><td colspan="{len(columns)}" style="text-align:left">… and {more:,} more</td></tr>'
    # The classes keep MathJax from reading `$` in a name.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<caption style="caption-side:top;text-align:left;white-space:nowrap">{html.escape(caption)}</caption>'
        f"<thead>{_row('th', columns)}</thead><tbody>{body}</tbody></table>"
    )


def _row(tag: str, texts: Sequence[str]) -> str:
    cells = "".join(f'<{tag} style="text-align:left">{html.escape(text)}</{tag}>' for text in texts)
    return f"<tr>{cells}</tr>"
