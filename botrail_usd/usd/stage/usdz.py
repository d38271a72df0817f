"""Writes usdz packages, and reads the files in them."""

import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from pxr import Ar, Sdf, Tf, Usd

from botrail_usd.usd.stage.asset_paths import change_asset_paths
from botrail_usd.usd.stage.exporting import export

_ROOT = "stage.usdc"


def asset_bytes(asset: str) -> bytes | None:
    """What is at an absolute asset path, which may lead into a package; None where there is no such file."""
    if not Path(asset).is_absolute() or Path(asset).is_dir():
        return None
    resolver = Ar.GetResolver()
    if not (resolved := resolver.Resolve(asset)):
        return None
    with resolver.OpenAsset(resolved) as opened:
        return bytes(opened.Read(opened.GetSize(), 0)) if opened.GetSize() else b""


def asset_name(asset: str) -> str:
    return Path(Ar.SplitPackageRelativePathInner(asset)[1] or asset).name


def write_package(layer: Sdf.Layer, file: Path) -> None:
    """Packs a flat layer with its textures. One that is missing keeps its path."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        names: dict[str, str] = {}

        def packed(asset: str) -> str:
            if asset not in names and (content := asset_bytes(asset)) is not None:
                name = asset_name(asset)
                while name == _ROOT or (folder / name).exists():
                    name = f"_{name}"
                names[asset] = name
                (folder / name).write_bytes(content)
            return f"./{names[asset]}" if asset in names else asset

        change_asset_paths(layer, packed)
        export(layer, folder / _ROOT)
        zip_files({name: folder / name for name in (_ROOT, *names.values())}, file)


def zip_files(members: Mapping[str, Path], file: Path) -> None:
    """Packs files under these names; the first is the root layer. Raises `OSError` if the package is not whole."""
    # Older versions of USD have the writer in Usd.
    writer = (Sdf if hasattr(Sdf, "ZipFileWriter") else Usd).ZipFileWriter.CreateNew(str(file))
    try:
        for name, member in members.items():
            writer.AddFile(str(member), name)
        writer.Save()
        # USD's writer does not notice a write that fails.
        with zipfile.ZipFile(file) as package:
            is_whole = len(package.namelist()) == len(members) and package.testzip() is None
    except (Tf.ErrorException, zipfile.BadZipFile, EOFError):
        is_whole = False
    if not is_whole:
        raise OSError("the package came out incomplete; the disk may be full")


def package_members(file: Path) -> list[str]:
    """The names of the files in a package; the first is its root layer."""
    reader = (Sdf if hasattr(Sdf, "ZipFile") else Usd).ZipFile.Open(str(file))
    return [name for name in reader.GetFileNames() if not name.endswith("/")]
