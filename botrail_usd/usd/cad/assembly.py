"""A CAD file as a tree of named nodes, which share the meshes of repeated parts."""

from dataclasses import dataclass

from botrail_usd.geometry.transforms import Floats
from botrail_usd.usd.reading.mesh_files import MeshPart


@dataclass(frozen=True, eq=False)
class CadBody:
    """The triangles of one part, in metres, colour by colour. Every copy of the part has the same one."""

    name: str
    pieces: tuple[MeshPart, ...]


@dataclass(frozen=True, eq=False)
class CadNode:
    """`matrix` is (4, 4), and takes a column of its own coordinates to its parent's."""

    name: str
    matrix: Floats
    body: CadBody | None
    children: tuple["CadNode", ...]

    def bodies(self) -> list[CadBody]:
        """Once for each copy."""
        return [*filter(None, [self.body]), *(body for child in self.children for body in child.bodies())]
