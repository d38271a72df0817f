"""Opens a CAD file of any kind that can be read."""

from dataclasses import replace

import numpy as np

from botrail_usd.errors import BotrailError, TooLarge, warn
from botrail_usd.files import PathLike, existing_file
from botrail_usd.geometry.transforms import Floats
from botrail_usd.limits import MAX_TRIANGLES
from botrail_usd.usd.cad.assembly import CadNode
from botrail_usd.usd.cad.gltf import read_gltf
from botrail_usd.usd.cad.step import step_as_glb
from botrail_usd.usd.reading.mesh_files import mesh_bytes

_STEP, _GLTF = (".step", ".stp"), (".gltf", ".glb")
# glTF is in metres, but many programs write millimetres into it.
_LARGEST_PART = 50.0
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def read_cad(path: PathLike, tolerance: float, up: str | None, scale: float | None) -> list[CadNode]:
    """The top nodes, in metres and with Z up. A single assembly around all of them is left out."""
    file = existing_file(path)
    suffix = file.suffix.lower()
    if suffix not in (*_STEP, *_GLTF):
        raise BotrailError(f"{file}: this is not STEP (.step, .stp) or glTF (.gltf, .glb); export it as one of those")
    content = mesh_bytes(file)
    tops = read_gltf(file, step_as_glb(file, content, tolerance) if suffix in _STEP else content)
    if not tops:
        raise BotrailError(f"{file}: it holds no solid or surface; export the model itself, and not a sketch")
    for body in {body for top in tops for body in top.bodies()}:
        if (count := sum(len(piece.faces) for piece in body.pieces)) > MAX_TRIANGLES:
            raise TooLarge(f"{file}: {count:,} triangles in one part is past the limit of {MAX_TRIANGLES:,}")
    above = _Y_UP_TO_Z_UP if (up or ("Z" if suffix in _STEP else "Y")) == "Y" else np.eye(4)
    above = np.diag([scale or 1.0] * 3 + [1.0]) @ above
    if suffix in _GLTF and scale is None and (size := max(_size(top, np.eye(4)) for top in tops)) > _LARGEST_PART:
        warn(f"{file}: a part is {size:,.0f} m long; if the file is in millimetres give scale=0.001, or else scale=1")
    if len(tops) == 1 and tops[0].body is None:
        above, tops = above @ tops[0].matrix, list(tops[0].children)
    return [replace(top, matrix=above @ top.matrix) for top in tops]


def _size(node: CadNode, above: Floats) -> float:
    """The longest side of any part in it."""
    matrix = above @ node.matrix
    pieces = node.body.pieces if node.body else ()
    own = (float(np.ptp(piece.vertices @ matrix[:3, :3].T, axis=0).max()) for piece in pieces)
    return max([*own, *(_size(child, matrix) for child in node.children)])
