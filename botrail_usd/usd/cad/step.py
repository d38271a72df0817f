"""Turns a STEP file into GLB, in metres, with Open CASCADE."""

import re
from importlib.util import find_spec
from pathlib import Path

from botrail_usd.errors import BotrailError
from botrail_usd.extras import install_hint
from botrail_usd.files import decoded
from botrail_usd.quiet import silenced

_STRING_OR_COMMENT = re.compile(r"'[^']*'|/\*.*?\*/", re.DOTALL)
_OTHER_FILE = re.compile(r"DOCUMENT_FILE\s*\(\s*'([^']*\.(?:stp|step))'", re.IGNORECASE)
_TEXT = r"\s*(?:'(?:[^']|'')*'|\$)\s*"
_PRODUCT = re.compile(rf"#(\d+)\s*=\s*PRODUCT\s*\(({_TEXT}),({_TEXT})")
_PRODUCT_LINK = re.compile(rf"#(\d+)\s*=\s*PRODUCT_DEFINITION(?:_FORMATION|_WITH)?\w*\s*\({_TEXT},{_TEXT},\s*#(\d+)")
_COPY = re.compile(rf"(NEXT_ASSEMBLY_USAGE_OCCURRENCE\s*\({_TEXT}),({_TEXT}),({_TEXT})(,\s*#\d+\s*,\s*#(\d+))")
_NO_NAME = re.compile(r"[\s$]*('\s*(NAUO\d+|=>\[[\d:]*\]|Next assembly relationship)?\s*')?\s*", re.IGNORECASE)
# The most by which two neighbouring facets of a round face are turned, in radians.
_FACET_ANGLE = 0.5


def step_as_glb(file: Path, content: bytes, tolerance: float) -> bytes:
    """`tolerance` is in metres."""
    text = decoded(content)
    _check_whole(file, text)
    if not find_spec("cascadio"):
        raise BotrailError(f"{file}: STEP needs cascadio. Install it with: {install_hint('cad')}")
    import cascadio

    with silenced():
        # It works in millimetres, whatever the file's unit.
        glb: bytes = cascadio.load(
            _with_named_copies(text).encode(), tol_linear=tolerance * 1000, tol_angular=_FACET_ANGLE
        )
    if not glb:
        raise BotrailError(f"{file}: no solid could be read from it; export it again, as STEP AP214 or AP242")
    return glb


def _with_named_copies(text: str) -> str:
    """Most programs give no name to a copy of a sub-assembly, and the GLB would not have that of its product."""
    names = {number: code if _NO_NAME.fullmatch(name) else name for number, code, name in _PRODUCT.findall(text)}
    links = dict(_PRODUCT_LINK.findall(text))

    def named(copy: re.Match[str]) -> str:
        start, name, description, end, definition = copy.groups()
        product = names.get(links.get(links.get(definition, ""), ""), "''")
        chosen = next((each for each in (name, description) if not _NO_NAME.fullmatch(each)), product)
        return f"{start},{chosen},''{end}"

    return _COPY.sub(named, text)


def _check_whole(file: Path, text: str) -> None:
    """Open CASCADE would leave out whatever it cannot find, and say nothing."""
    bare = _STRING_OR_COMMENT.sub("", text)
    if not bare.lstrip().upper().startswith("ISO-10303-21"):
        raise BotrailError(f"{file}: this is not a STEP file, which starts with ISO-10303-21; export it as STEP")
    if "END-ISO-10303-21" not in bare.upper():
        raise BotrailError(f"{file}: the file is cut short, as it has no END-ISO-10303-21; copy or export it again")
    if missing := set(re.findall(r"#(\d+)", bare)) - set(re.findall(r"#(\d+)\s*=", bare)):
        raise BotrailError(f"{file}: the file is damaged, as #{min(missing, key=int)} is missing; export it again")
    if other := _OTHER_FILE.search(text):
        raise BotrailError(f"{file}: its parts are in other files, such as {other[1]!r}; export it as one file")
