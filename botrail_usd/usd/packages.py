"""Writes usdz packages, and reads the files in them."""

import tempfile
from pathlib import Path

from pxr import Ar, Sdf, Usd, UsdUtils


def asset_bytes(asset: str) -> bytes | None:
    """What is at an absolute asset path, which may lead into a package; None where there is no such file."""
    if not Path(asset).is_absolute() or Path(asset).is_dir():
        return None
    resolver = Ar.GetResolver()
    if not (resolved := resolver.Resolve(asset)):
        return None
    with resolver.OpenAsset(resolved) as opened:
        return bytes(opened.Read(opened.GetSize(), 0))


def asset_name(asset: str) -> str:
    return Path(Ar.SplitPackageRelativePathInner(asset)[1] or asset).name


def write_package(layer: Sdf.Layer, file: Path) -> bool:
    """Packs a flat layer with its textures. One that is missing keeps its path."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, names = Path(scratch), dict[str, str]()

        def packed(asset: str) -> str:
            if asset not in names and (content := asset_bytes(asset)) is not None:
                name = asset_name(asset)
                while name == "stage.usdc" or (folder / name).exists():
                    name = f"_{name}"
                names[asset] = name
                (folder / names[asset]).write_bytes(content)
            return f"./{names[asset]}" if asset in names else asset

        UsdUtils.ModifyAssetPaths(layer, packed)
        if not layer.Export(str(folder / "stage.usdc")):
            return False
        # Older versions of USD have the writer in Usd.
        writer = (Sdf if hasattr(Sdf, "ZipFileWriter") else Usd).ZipFileWriter.CreateNew(str(file))
        return (
            all(writer.AddFile(str(folder / name), name) for name in ("stage.usdc", *names.values())) and writer.Save()
        )
