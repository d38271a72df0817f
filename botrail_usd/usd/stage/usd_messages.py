"""What USD says of a file that it cannot read or find, in words for the user."""

import re
from collections.abc import Callable
from operator import attrgetter
from pathlib import PurePath

from pxr import Sdf, Tf, Usd

from botrail_usd.usd.stage.asset_paths import unmarked
from botrail_usd.usd.stage.url_map import UrlMap, as_url, unlinked_text

_PLACE = re.compile(r".+?:\d+:\d+: ")
# The parser names the C++ type of the rule that failed.
_GRAMMAR_RULE = re.compile(r"parse error matching .*? (?=at ')")
_SUB_PART = re.compile(r" \(at sub-part -?\d+ if there are multiple parts\)")
_NOT_OPENED = re.compile(r"Could not (?:open asset|load sublayer) @(.+?)@")
_REASONS = re.compile(r"[@>] -- ")


def usd_reason(error: Tf.ErrorException) -> str:
    """Why USD failed; for a syntax error, with the file, line and column."""
    return _best_reason([_decoded(attrgetter("commentary"), each) for each in error.args])


def composition_faults(stage: Usd.Stage) -> list[tuple[Sdf.Path, str]]:
    """Each reference, payload or sublayer that is missing or cannot be read, with the prim that has it."""
    # USD finds them in several threads, so its order changes from run to run.
    faults = sorted((error.rootSite.path, unmarked(_decoded(str, error))) for error in stage.GetCompositionErrors())
    urls = [url for _, text in faults if (url := _missing_url(text))]
    explained = UrlMap.of(stage).explain(urls)
    return [(path, explained.get(_missing_url(text) or "") or _fault(text)) for path, text in faults]


def _missing_url(fault: str) -> str | None:
    asset = _NOT_OPENED.match(fault)
    return as_url(asset[1]) if asset and not _REASONS.search(fault) else None


def _fault(text: str) -> str:
    text = unlinked_text(text.strip()).removesuffix("; skipping.")
    if (asset := _NOT_OPENED.match(text)) and (reasons := _REASONS.search(text)):
        reason = _best_reason(text[reasons.end() :].removesuffix(".").split("\n; "))
        name = PurePath(asset[1]).name if _PLACE.match(reason) else as_url(asset[1]) or asset[1]
        return f"{name} cannot be read as USD ({reason}); correct that file"
    return text


def _best_reason(reasons: list[str]) -> str:
    """Of several reasons for one mistake, only the last has the place."""
    placed = [reason for reason in reasons if _PLACE.match(reason)]
    reason = " ".join(next(iter(placed or reasons), "").split())
    reason = _SUB_PART.sub("", _GRAMMAR_RULE.sub("Syntax error ", reason))
    return unlinked_text(unmarked(reason.removesuffix(" in </>").replace(" at ''", " at the end of the line")))


def _decoded(read: Callable[[object], str], report: object) -> str:
    """USD quotes the faulty line byte for byte, and that need not be UTF-8."""
    try:
        return read(report)
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")
