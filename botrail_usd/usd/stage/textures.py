"""Brings the files that a layer's materials read along with it."""

from collections.abc import Iterable
from pathlib import Path

from pxr import Sdf

from botrail_usd.drafts import Drafts, refuse_input
from botrail_usd.usd.stage.asset_paths import change_asset_paths
from botrail_usd.usd.stage.usdz import asset_bytes, asset_name


def gather_textures(layer: Sdf.Layer, file: Path, drafts: Drafts, inputs: Iterable[Path]) -> None:
    """Copies them into a folder beside `file`. An asset that is no plain file, such as a renderer's own, stays."""
    target = file.resolve()
    if target.suffix == ".usdz":
        return
    folder = target.with_name(f"{target.stem}_textures")
    copies: dict[str, str] = {}

    def gathered(asset: str) -> str:
        if asset not in copies and (content := asset_bytes(asset)) is not None:
            copy = folder / f"{len(copies)}_{asset_name(asset)}"
            refuse_input(copy, inputs)
            with drafts.writing(copy) as draft:
                draft.write_bytes(content)
            copies[asset] = str(copy)
        return copies.get(asset, asset)

    change_asset_paths(layer, gathered)
