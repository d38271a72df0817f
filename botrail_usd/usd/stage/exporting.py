"""Exports a layer as text or binary, and reports a file that is not whole."""

from pathlib import Path

from pxr import Sdf, Tf

from botrail_usd.usd.stage.usd_messages import usd_reason

TEXT_HEADER = b"#usda"


def export(layer: Sdf.Layer, draft: Path, *, as_text: bool = False) -> None:
    """Raises `OSError` if the file is not whole. `as_text` chooses the form of a `.usd` file, which may be either."""
    arguments = {"format": "usda" if as_text else "usdc"} if draft.suffix == ".usd" else {}
    try:
        written = layer.Export(str(draft), args=arguments)
    except Tf.ErrorException as error:
        raise OSError(usd_reason(error).replace(str(draft), "the file")) from None
    if not written:
        raise OSError("USD could not write it")


def is_text(file: Path) -> bool:
    """Whether there is a file, and it is USD in text form."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(TEXT_HEADER)) == TEXT_HEADER
