"""Opens a CAD file of any kind that can be read."""

from dataclasses import replace

import numpy as np

from botrail_usd.errors import BotrailError, TooLarge
from botrail_usd.files import PathLike, existing_file
from botrail_usd.limits import MAX_TRIANGLES
from botrail_usd.usd.cad.assembly import CadNode
from botrail_usd.usd.cad.gltf import read_gltf
from botrail_usd.usd.cad.step import step_as_glb
from botrail_usd.usd.reading.mesh_files import mesh_bytes

_STEP, _GLTF = (".step", ".stp"), (".gltf", ".glb")
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def read_cad(path: PathLike, tolerance: float, up: str | None) -> list[CadNode]:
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
    if len(tops) == 1 and tops[0].body is None:
        above, tops = above @ tops[0].matrix, list(tops[0].children)
    return [replace(top, matrix=above @ top.matrix) for top in tops]
