"""Brings the files that a layer's materials read along with it."""

from pxr import Sdf, UsdUtils

from botrail_usd.files import PathLike, as_path, replacing
from botrail_usd.usd.packages import asset_bytes, asset_name
from botrail_usd.usd.stages import check_writable


def gather_textures(layer: Sdf.Layer, path: PathLike) -> None:
    """Copies them into a folder beside `path`. An asset that is no plain file, such as a renderer's own, stays."""
    check_writable(path)
    target = as_path(path).resolve()
    if target.suffix == ".usdz":
        return
    folder, copies = target.with_name(f"{target.stem}_textures"), dict[str, str]()

    def gathered(asset: str) -> str:
        if asset not in copies and (content := asset_bytes(asset)) is not None:
            copy = folder / f"{len(copies)}_{asset_name(asset)}"
            with replacing(copy) as draft:
                draft.write_bytes(content)
            copies[asset] = str(copy)
        return copies.get(asset, asset)

    UsdUtils.ModifyAssetPaths(layer, gathered)
