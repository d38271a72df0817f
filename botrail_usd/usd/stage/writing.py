"""Writes one layer to one file."""

from collections.abc import Iterable
from pathlib import Path

from pxr import Sdf

from botrail_usd.drafts import Drafts, refuse_input, refuse_url
from botrail_usd.errors import BotrailError
from botrail_usd.files import USD_SUFFIXES, PathLike, as_path
from botrail_usd.usd.stage.asset_paths import change_asset_paths, relative, unmarked
from botrail_usd.usd.stage.exporting import export, is_text
from botrail_usd.usd.stage.usdz import write_package


def check_writable(path: PathLike, inputs: Iterable[Path] = ()) -> None:
    """Refuses a name that is not USD's, or that is one of `inputs`."""
    if as_path(path).suffix not in USD_SUFFIXES:
        raise BotrailError(f"{path}: the name must end in {', '.join(USD_SUFFIXES)}")
    refuse_url(path)
    refuse_input(path, inputs)


def write_layer(layer: Sdf.Layer, path: PathLike) -> None:
    check_writable(path)
    with Drafts() as drafts, drafts.writing(path) as draft:
        write_draft(layer, draft, as_path(path))


def write_draft(layer: Sdf.Layer, draft: Path, file: Path) -> None:
    """Writes a layer that is ours to change as the draft of `file`. Its absolute paths become relative."""
    if draft.suffix == ".usdz":
        write_package(layer, draft)
        return
    change_asset_paths(layer, lambda asset: relative(unmarked(asset), draft.parent))
    export(layer, draft, as_text=is_text(file))
