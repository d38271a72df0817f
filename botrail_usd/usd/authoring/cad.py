"""Writes a CAD assembly into the cell. A part that is used several times is written once, and instanced."""

from collections import Counter
from collections.abc import Sequence

from pxr import Gf, Sdf

from botrail_usd.geometry.transforms import Pose
from botrail_usd.usd.authoring import obstacles
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.cad.assembly import CadBody, CadNode
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.names import GEOMETRY_CHILD, to_identifier
from botrail_usd.usd.robots.naming import unused

_PROTOTYPES = "_prototypes"


def add_assembly(editor: Editor, name: str, tops: Sequence[CadNode], pose: Pose) -> list[str]:
    """Returns the names of its obstacles."""
    root = obstacles.add_group(editor, name, pose)
    path = editor.name_index.obstacle_path(name)
    editor.place(path, pose, (1 / editor.space.metres,) * 3)
    root.kind = "component"
    writer = _Writer(root, path, Counter(body for top in tops for body in top.bodies()))
    writer.add(root, path, tops)
    editor.document.recompose()
    return [editor.name_index.obstacle_name(each) for each in writer.solids]


class _Writer:
    def __init__(self, root: Sdf.PrimSpec, root_path: Sdf.Path, copies: Counter[CadBody]) -> None:
        self.solids: list[Sdf.Path] = []
        self._prototypes: dict[CadBody, Sdf.Path] = {}
        if repeated := [body for body, count in copies.items() if count > 1]:
            folder = Sdf.PrimSpec(root, _PROTOTYPES, Sdf.SpecifierClass)
            for body in repeated:
                prototype = _child(folder, body.name or "part", "Xform")
                _add_geometry(prototype, body)
                self._prototypes[body] = root_path.AppendChild(_PROTOTYPES).AppendChild(prototype.name)

    def add(self, parent: Sdf.PrimSpec, parent_path: Sdf.Path, nodes: Sequence[CadNode]) -> None:
        for node in nodes:
            spec = _child(parent, node.name, "Xform")
            path = parent_path.AppendChild(spec.name)
            specs.set_transform(spec, Gf.Matrix4d(node.matrix.T.tolist()))
            if node.body in self._prototypes:
                spec.referenceList.Prepend(Sdf.Reference(primPath=self._prototypes[node.body]))
                # An instance can have no children of its own.
                spec.instanceable = not node.children
            elif node.body and node.children:
                _add_geometry(spec, node.body)
            elif node.body:
                spec.typeName = "Mesh"
                obstacles.set_triangles(spec, node.body.pieces)
            if node.body:
                self.solids.append(path)
            self.add(spec, path, node.children)


def _child(parent: Sdf.PrimSpec, name: str, type_name: str) -> Sdf.PrimSpec:
    """In a name of the cell, a slash would be a level of the tree."""
    identifier = unused(to_identifier(name.replace("/", "-")), parent.nameChildren)
    return specs.define(parent.layer, parent.path.AppendChild(identifier), type_name)


def _add_geometry(parent: Sdf.PrimSpec, body: CadBody) -> None:
    obstacles.set_triangles(specs.define(parent.layer, parent.path.AppendChild(GEOMETRY_CHILD), "Mesh"), body.pieces)
