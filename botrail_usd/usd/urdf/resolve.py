"""Finds and loads the mesh files that a URDF names."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from botrail_usd.errors import BotrailError, warn
from botrail_usd.usd.reading.mesh_files import MeshPart, load_mesh
from botrail_usd.usd.urdf.model import MeshFile, UrdfRobot

Meshes = dict[str, list[MeshPart]]


def load_meshes(robot: UrdfRobot) -> Meshes:
    """The parts of each mesh, by its `filename` in the URDF. A damaged file that is only shown has none."""
    solids = [collision for link in robot.links for collision in link.collisions if collision.has_size]
    # In a model without collisions, the visuals collide.
    solids = solids or [visual for link in robot.links for visual in link.visuals]
    colliding = {solid.shape.filename for solid in solids if isinstance(solid.shape, MeshFile)}
    meshes: Meshes = {}
    for link in robot.links:
        for mesh in (geometry.shape for geometry in (*link.visuals, *link.collisions)):
            if isinstance(mesh, MeshFile) and mesh.filename not in meshes:
                file = _find(mesh)
                try:
                    meshes[mesh.filename] = load_mesh(file)
                except BotrailError as error:
                    if mesh.filename in colliding:
                        raise mesh.element.error(str(error)) from error
                    warn(mesh.element.describe(f"this visual of link {link.name!r} is left out: {error}"))
                    meshes[mesh.filename] = []
    return meshes


def find_package(package: str, urdf: Path) -> Path | None:
    """The folder that `$(find package)` means in the file `urdf`."""
    return next((folder for folder in _package_folders(package, _own_folders(urdf)) if folder.is_dir()), None)


def _own_folders(urdf: Path) -> list[Path]:
    """The URDF may be a link into a workspace, with its meshes beside either end."""
    return list(dict.fromkeys((urdf.absolute().parent, urdf.resolve().parent)))


def _find(mesh: MeshFile) -> Path:
    scheme, _, location = mesh.filename.replace("\\", "/").rpartition("://")
    scheme, urdf = scheme.lower(), mesh.element.file
    if scheme not in ("", "file", "package", "model"):
        raise mesh.element.error(f"{mesh.filename} is not a local file; download it and give its path")
    in_package = scheme in ("package", "model")
    folders = _own_folders(urdf)
    for locate in (_exactly, _in_any_case):
        for text in dict.fromkeys((location, unquote(location))):
            for candidate in _package_paths(text, folders) if in_package else _plain_paths(text, folders):
                if found := locate(candidate):
                    return found
    cure = "put the URDF in its package, or add the package's folder to ROS_PACKAGE_PATH"
    raise mesh.element.error(f"{mesh.filename} was not found; {cure if in_package else f'paths start at {folders[0]}'}")


def _plain_paths(location: str, folders: list[Path]) -> Iterator[Path]:
    location = re.sub(r"^(localhost(?=/)|/(?=[A-Za-z]:))", "", location)
    for folder in folders:
        yield folder / location
        # Exporters write paths from the package's folder, with the URDF one level down.
        yield folder.parent / location


def _package_paths(location: str, folders: list[Path]) -> Iterator[Path]:
    package, _, inside = location.lstrip("/").partition("/")
    inside = inside.lstrip("/")
    yield from (folder / inside for folder in _package_folders(package, folders))
    # A package's folder is often renamed, as by a download from a repository.
    yield from (folder / inside for folder in _above(folders) if folder.parent != folder)


def _package_folders(package: str, folders: list[Path]) -> Iterator[Path]:
    listed = _listed("ROS_PACKAGE_PATH")
    for folder in (*_above(folders), *listed, *(prefix / "share" for prefix in _listed("AMENT_PREFIX_PATH"))):
        if folder.name == package or _is_package(folder, package):
            yield folder
        yield folder / package
    for folder in listed:
        yield from _packages_below(folder, package)


def _above(folders: list[Path]) -> list[Path]:
    return [ancestor for folder in folders for ancestor in (folder, *folder.parents)]


def _packages_below(folder: Path, package: str) -> Iterator[Path]:
    """As in ROS, a package is a folder with a package.xml, at any depth."""
    for here, children, files in os.walk(folder):
        children.sort()
        if "package.xml" in files:
            children.clear()
            if _is_package(Path(here), package):
                yield Path(here)


def _is_package(folder: Path, package: str) -> bool:
    try:
        manifest = (folder / "package.xml").read_bytes()
    except OSError:
        return False
    return re.search(rb"<name>\s*" + re.escape(package.encode()) + rb"\s*</name>", manifest) is not None


def _listed(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _exactly(path: Path) -> Path | None:
    try:
        return path if path.is_file() else None
    except OSError:
        return None


def _in_any_case(path: Path) -> Path | None:
    """A model that was made on Windows may spell its files in another case than they have."""
    found = Path(path.anchor)
    try:
        for name in path.relative_to(found).parts:
            if not (found / name).exists():
                name = min(
                    (entry.name for entry in found.iterdir() if entry.name.lower() == name.lower()), default=name
                )
            found /= name
    except (OSError, ValueError):
        return None
    return _exactly(found)
