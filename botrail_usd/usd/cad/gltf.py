"""Reads the tree of a glTF or GLB file. trimesh decodes the triangles, but would rename and copy repeated nodes."""

import io
import json
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from botrail_usd.errors import BotrailError, TooLarge
from botrail_usd.files import decoded, existing_file
from botrail_usd.geometry.transforms import Floats, make_pose, rotation_matrix
from botrail_usd.limits import MAX_NESTING
from botrail_usd.usd.cad.assembly import CadBody, CadNode
from botrail_usd.usd.reading.mesh_files import MeshPart

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
# What Open CASCADE and CAD programs call a copy of a part that has no name of its own.
_NO_NAME = re.compile(r"|=>\[[\d:]*\]|NAUO\d+|Open CASCADE STEP translator .*")
_LOOKS_ONLY = re.compile(r"(KHR|EXT)_(materials|texture|lights)_.*")

_Header = dict[str, Any]


def read_gltf(file: Path, content: bytes) -> list[CadNode]:
    """The top nodes that have triangles in or below them."""
    try:
        header, embedded = _split(content)
        if needed := [name for name in header.get("extensionsRequired", ()) if not _LOOKS_ONLY.fullmatch(name)]:
            raise BotrailError(f"{file}: it needs the extension {needed[0]}; export it plain, without compression")
        tree = _NodeReader(file, header, _bodies(file, header, embedded))
        nodes = header.get("nodes", ())
        roots = set(range(len(nodes))) - {child for node in nodes for child in node.get("children", ())}
        scenes = header.get("scenes") or [{"nodes": sorted(roots)}]
        return tree.nodes(scenes[header.get("scene", 0)].get("nodes", ()), 0)
    except BotrailError:
        raise
    except Exception as error:  # A damaged file raises whatever it happens to cause.
        raise BotrailError(f"{file}: not a readable glTF file ({error}); export it again") from error


def _split(content: bytes) -> tuple[_Header, bytes]:
    """The JSON, and the buffer that a GLB has after it."""
    if not content.startswith(b"glTF"):
        return json.loads(decoded(content)), b""
    version, length, json_length = struct.unpack_from("<3I", content, 4)
    if version != 2 or length > len(content):
        raise ValueError("it is cut short" if version == 2 else f"its version is {version}, not 2")
    return json.loads(content[20 : 20 + json_length].decode(errors="replace")), content[28 + json_length :]


def _bodies(file: Path, header: _Header, embedded: bytes) -> list[CadBody | None]:
    """For each of the file's meshes. Those with the same triangles and colours get the same body."""
    meshes = header.get("meshes", ())
    keys = [
        tuple(
            (each["attributes"]["POSITION"], each.get("indices"), each.get("mode", _TRIANGLES), _color(header, each))
            for each in mesh["primitives"]
            if each.get("mode", _TRIANGLES) in (_TRIANGLES, _STRIP, _FAN)
        )
        for mesh in meshes
    ]
    wanted = list(dict.fromkeys(key for mesh in keys for key in mesh))
    pieces = dict(zip(wanted, _pieces(file, header, embedded, wanted), strict=True))
    bodies: dict[object, CadBody] = {}
    for mesh, key in zip(meshes, keys, strict=True):
        if key:
            bodies.setdefault(key, CadBody(mesh.get("name", ""), tuple(pieces[each] for each in key)))
    return [bodies.get(key) for key in keys]


def _pieces(file: Path, header: _Header, embedded: bytes, wanted: list[Any]) -> list[MeshPart]:
    from trimesh.exchange.gltf import load_gltf

    if not wanted:
        return []
    if any("sparse" in header["accessors"][index] for key in wanted for index in key[:2] if index is not None):
        raise BotrailError(f"{file}: it has sparse accessors; export it without them")
    buffers = {}
    for buffer in header["buffers"]:
        uri = buffer.setdefault("uri", "embedded buffer")
        if not uri.startswith("data:"):
            beside = None if uri == "embedded buffer" else existing_file(file.parent / unquote(uri))
            buffers[uri] = beside.read_bytes() if beside else embedded
    meshes = [
        {
            "name": str(number),
            "primitives": [
                {"attributes": {"POSITION": points}, "mode": mode} | ({} if faces is None else {"indices": faces})
            ],
        }
        for number, (points, faces, mode, _) in enumerate(wanted)
    ]
    plain = {key: header[key] for key in ("asset", "accessors", "bufferViews", "buffers")} | {"meshes": meshes}
    geometry = load_gltf(io.BytesIO(json.dumps(plain).encode()), resolver=buffers)["geometry"]
    found = []
    for number, key in enumerate(wanted):
        vertices = np.asarray(geometry[str(number)]["vertices"], dtype=np.float64)
        faces = np.asarray(geometry[str(number)]["faces"], dtype=np.int64)
        if not np.isfinite(vertices).all() or faces.max() >= len(vertices):
            raise ValueError("a vertex is missing or not finite")
        found.append(MeshPart(vertices, faces, key[3]))
    return found


def _color(header: _Header, primitive: _Header) -> tuple[float, ...] | None:
    """Linear, as USD has it."""
    material = header["materials"][primitive["material"]] if "material" in primitive else {}
    color = material.get("pbrMetallicRoughness", {}).get("baseColorFactor")
    return color and tuple(map(float, color[: 4 if material.get("alphaMode") == "BLEND" else 3]))


class _NodeReader:
    def __init__(self, file: Path, header: _Header, bodies: list[CadBody | None]) -> None:
        self._file, self._header, self._bodies = file, header, bodies
        self._seen: set[int] = set()

    def nodes(self, indices: list[int], depth: int) -> list[CadNode]:
        if indices and depth > MAX_NESTING:
            raise TooLarge(f"{self._file}: its assemblies are nested more than {MAX_NESTING} deep; flatten it")
        found = []
        for index in indices:
            if index in self._seen:
                raise ValueError(f"node {index} is in the tree twice")
            self._seen.add(index)
            node = self._header["nodes"][index]
            body = self._bodies[node["mesh"]] if "mesh" in node else None
            children = self.nodes(node.get("children", ()), depth + 1)
            names = (name.strip() for name in (node.get("name", ""), body.name if body else ""))
            name = next((each for each in names if not _NO_NAME.fullmatch(each)), "part" if body else "assembly")
            if body or children:
                found.append(CadNode(name, _matrix(node), body, tuple(children)))
        return found


def _matrix(node: _Header) -> Floats:
    if "matrix" in node:
        matrix = np.array(node["matrix"], dtype=np.float64).reshape(4, 4).T
    else:
        pose = make_pose(node.get("translation", (0, 0, 0)), node.get("rotation", (0, 0, 0, 1)))
        matrix = np.eye(4)
        matrix[:3] = np.column_stack((rotation_matrix(pose) * node.get("scale", 1.0), pose[:3]))
    if not np.isfinite(matrix).all():
        raise ValueError("a node's place is not finite")
    return matrix
