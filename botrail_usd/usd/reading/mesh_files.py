"""Triangles and colours from STL, OBJ and DAE files."""

import io
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, decoded, existing_file
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.limits import MAX_MESH_BYTES, MAX_TRIANGLES
from botrail_usd.usd.urdf.xml_text import xml_text

FORMATS = ("stl", "obj", "dae")

_DAE_SHADERS = frozenset({"phong", "lambert", "blinn"})
_DAE_UNUSED = frozenset(
    {"asset", "extra", "newparam", "image", "instance_camera", "instance_light"}
    | {f"library_{name}" for name in ("images", "cameras", "lights", "animations")}
)


@dataclass(frozen=True, eq=False)
class MeshPart:
    """Triangles of one colour, RGB or RGBA from 0 to 1, or None where the file gives none."""

    vertices: Floats
    faces: Ints
    color: tuple[float, ...] | None = None


def load_mesh(path: PathLike) -> list[MeshPart]:
    """The parts of a mesh file; their arrays are shared and read-only.

    As in ROS, a DAE file's unit and node transforms are applied and its up axis is not.
    """
    file = existing_file(path)
    if file.suffix[1:].lower() not in FORMATS:
        raise BotrailError(f"{file}: not a mesh format that can be read; save it as STL, OBJ or DAE")
    return list(_parts(file.absolute(), mesh_bytes(file)))


def mesh_bytes(file: Path) -> bytes:
    try:
        if (size := file.stat().st_size) > MAX_MESH_BYTES:
            raise BotrailError(f"{file}: {size:,} bytes is past the limit of {MAX_MESH_BYTES:,}; simplify the mesh")
        content = file.read_bytes()
    except OSError as error:
        raise BotrailError(f"{file}: cannot be read ({error.strerror})") from error
    if not content.strip():
        raise BotrailError(f"{file}: the file is empty; export the mesh again")
    if content.startswith(b"version https://git-lfs"):
        raise BotrailError(f"{file}: this is a Git LFS pointer, not a mesh; run `git lfs pull`")
    return content


@lru_cache(maxsize=64)
def _parts(file: Path, content: bytes) -> tuple[MeshPart, ...]:
    import trimesh

    kind = file.suffix[1:].lower()
    try:
        with _quiet(logging.getLogger("trimesh")):
            resolver = trimesh.resolvers.FilePathResolver(str(file))
            plain, unit = _plain_dae(xml_text(file, content)) if kind == "dae" else (_as_utf8(kind, content), 1.0)
            scene = trimesh.load(
                io.BytesIO(plain), file_type=kind, resolver=resolver, force="scene", process=False, ignore_broken=False
            )
            placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
            count = sum(len(getattr(scene.geometry[name], "faces", ())) for _, name in placed)
            if count > MAX_TRIANGLES:
                raise BotrailError(f"{file}: {count:,} triangles is past the limit of {MAX_TRIANGLES:,}; simplify it")
            order = list(scene.geometry)
            # trimesh gives repeated nodes random names, so their own order is not the same twice.
            placed.sort(key=lambda node: (order.index(node[1]), node[0].tolist()))
            parts = [
                _part(scene.geometry[name], matrix * unit)
                for matrix, name in placed
                if len(getattr(scene.geometry[name], "faces", ()))
            ]
    except BotrailError:
        raise
    except Exception as error:  # The loaders raise whatever a damaged file happens to cause.
        raise BotrailError(f"{file}: not a readable {kind.upper()} file ({error}); export it again") from error
    if not parts:
        raise BotrailError(f"{file}: holds no triangles; it is damaged, or is not {kind.upper()}")
    return tuple(parts)


def _part(mesh: Any, matrix: Floats) -> MeshPart:
    vertices = np.asarray(mesh.vertices, dtype=np.float64) @ matrix[:3, :3].T + matrix[:3, 3]
    faces = np.array(mesh.faces[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else mesh.faces, dtype=np.int64)
    if not np.isfinite(vertices).all() or faces.min() < 0 or faces.max() >= len(vertices):
        raise ValueError("a vertex is missing or not finite")
    vertices.flags.writeable = faces.flags.writeable = False
    return MeshPart(vertices, faces, _color(mesh.visual))


def _color(visual: Any) -> tuple[float, ...] | None:
    if visual.kind in ("vertex", "face"):
        rgba = visual.main_color
    else:
        material = getattr(visual, "material", None)
        rgba = getattr(material, "baseColorFactor", None)
        # A material that trimesh made up for a missing MTL file has a diffuse colour, but no Kd.
        if "kd" in getattr(material, "kwargs", ()):
            rgba = visual.material.diffuse
    if rgba is None:
        return None
    color = tuple(round(int(channel) / 255, 4) for channel in rgba)
    return color[:3] if color[-1] in (0.0, 1.0) else color


def _as_utf8(kind: str, content: bytes) -> bytes:
    """trimesh needs a further package for text in any other encoding, and loses a line to a byte-order mark."""
    is_binary = kind == "stl" and len(content) == 84 + 50 * int.from_bytes(content[80:84], "little")
    return content if is_binary else decoded(content).encode()


def _plain_dae(text: str) -> tuple[bytes, float]:
    """The file cut down to geometry and plain colours, and its unit in metres.

    pycollada loses a node's geometry to any fault in its material, and exporters leave many in textures.
    """
    root = ElementTree.fromstring(text)
    coloured = {
        f"#{effect.get('id')}"
        for effect in root.iterfind(".//{*}effect")
        if effect.find("{*}profile_COMMON/{*}technique/*/{*}diffuse/{*}color") is not None
    }
    materials = {
        f"#{material.get('id')}"
        for material in root.iterfind(".//{*}material")
        if any(use.get("url") in coloured for use in material.iterfind("{*}instance_effect"))
    }

    def is_needed(parent: str, child: ElementTree.Element) -> bool:
        tag = _tag(child)
        if tag == "instance_material":
            return child.get("target") in materials
        if tag in ("effect", "material"):
            return f"#{child.get('id')}" in (coloured if tag == "effect" else materials)
        return tag == "diffuse" if parent in _DAE_SHADERS else tag not in _DAE_UNUSED

    unit = root.find("{*}asset/{*}unit")
    metres = 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
    if not 0 < metres < math.inf:
        raise ValueError(f"its unit is {metres} m")
    for element in list(root.iter()):
        element[:] = [child for child in element if is_needed(_tag(element), child)]
    return ElementTree.tostring(root), metres


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


@contextmanager
def _quiet(logger: logging.Logger) -> Iterator[None]:
    """trimesh logs a traceback for each missing texture, which we do not use."""
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
