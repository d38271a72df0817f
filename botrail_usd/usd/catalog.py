"""Finds and reads catalog entries: USD assets whose default prim has a Part with a revision."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from pxr import Usd, UsdGeom

from botrail_usd.cell.obstacles import Part
from botrail_usd.errors import BotrailError, suggestion
from botrail_usd.files import as_path, bundled
from botrail_usd.geometry.transforms import IDENTITY, Pose, relative
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.parts import read_part
from botrail_usd.usd.stage.opening import composition_faults, open_private

SEARCH_PATH = "BOTRAIL_CATALOG_PATH"
_SUFFIXES = (".usda", ".usdc", ".usd", ".usdz")


@dataclass(frozen=True, eq=False)
class Entry:
    """`mount_from_optics` is the pose of its first camera in its default prim's frame."""

    file: Path
    part: Part
    mount_from_optics: Pose


def find_entry(wanted: str) -> Entry:
    """`wanted` is an id, or `id@revision`. The first folder of the search path that has it wins."""
    entry_id, _, revision = wanted.partition("@")
    others = []
    for file in _files(entry_id):
        entry = _read(file, entry_id)
        if revision in ("", entry.part.catalog_revision):
            return entry
        others.append(f"{file} is at revision {entry.part.catalog_revision!r}")
    if others:
        raise BotrailError(f"catalog entry {entry_id!r} has no revision {revision!r}; {', and '.join(others)}")
    folders = ", ".join(f"{folder}{'' if folder.is_dir() else ' (no such folder)'}" for folder in _folders())
    raise BotrailError(
        f"no catalog entry named {entry_id!r} in {folders}; {suggestion(entry_id, _ids())} "
        f"(add folders with {SEARCH_PATH})"
    )


def _folders() -> list[Path]:
    return [*map(as_path, filter(None, os.environ.get(SEARCH_PATH, "").split(os.pathsep))), bundled("catalog")]


def _files(entry_id: str) -> list[Path]:
    """An id may come from someone else's stage, so it cannot lead out of the catalog."""
    if any(segment in ("", ".", "..") or "\\" in segment or ":" in segment for segment in entry_id.split("/")):
        raise BotrailError(f"{entry_id!r} is no catalog id; one looks like 'realsense/d400/d435'")
    files = (folder / f"{entry_id}{suffix}" for folder in _folders() for suffix in _SUFFIXES)
    # Unlike `Path.is_file`, this is merely false for a name that is too long.
    return list(filter(os.path.isfile, files))


def _ids() -> set[str]:
    return {
        file.relative_to(folder).with_suffix("").as_posix()
        for folder in _folders()
        for file in folder.rglob("*.usd*")
        if file.suffix in _SUFFIXES
    }


def _read(file: Path, entry_id: str) -> Entry:
    stage = open_private(file)
    try:
        for path, fault in composition_faults(stage):
            raise BotrailError(f"{path}: {fault}")
        root = stage.GetDefaultPrim()
        if not root or "BotrailPartAPI" not in schema.applied_schemas(root):
            raise BotrailError("a catalog entry needs a default prim with BotrailPartAPI")
        part = replace(read_part(root), catalog_id=entry_id)
        if not part.catalog_revision:
            raise BotrailError(f"{root.GetPath()}: a catalog entry needs a botrail:part:catalogRevision")
        return Entry(file, part, _mount_from_optics(root))
    except BotrailError as error:
        raise BotrailError(f"{file}: {error}") from None


def _mount_from_optics(root: Usd.Prim) -> Pose:
    space = StageSpace(root.GetStage())
    camera = next((prim for prim in walk(root) if prim.IsA(UsdGeom.Camera)), None)
    return IDENTITY if camera is None else relative(space.pose(root), space.pose(camera))
