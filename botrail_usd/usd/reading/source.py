"""One prim of a device, sensor or program, with checked access to what it says."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from pxr import Sdf, Usd

from botrail_usd.cell import values
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.tree import Tree
from botrail_usd.cell.zones import Zone
from botrail_usd.errors import BotrailError, UnknownName
from botrail_usd.geometry.transforms import Floats, compose, rotate, rotation_matrix, turning_z_to
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import Kind, NameIndex, walk
from botrail_usd.usd.core.names import from_identifier
from botrail_usd.usd.core.units import Placement, as_written
from botrail_usd.usd.reading.prim_scan import PrimScan, ScannedPrim
from botrail_usd.usd.reading.tree import node_at

T = TypeVar("T")


def _is_empty_group(prim: Usd.Prim) -> bool:
    return bool(prim) and all(
        each.GetTypeName() == "Xform" and not schema.authored(each, "xformOpOrder") for each in walk(prim)
    )


class PrimSource:
    """Property names are given without `botrail:`, and every error names the prim."""

    def __init__(
        self,
        name: str,
        scanned: ScannedPrim,
        name_index: NameIndex,
        tree: Tree,
        place: Callable[[Usd.Prim], Placement],
        prim_scan: PrimScan,
    ) -> None:
        self.name = name
        self.prim = scanned.prim
        self.name_index = name_index
        self.tree = tree
        self.path = scanned.path
        self.traits = scanned.traits
        self._children = scanned.children
        self._place = place
        self._prim_scan = prim_scan

    @cached_property
    def placement(self) -> Placement:
        return self._place(self.prim)

    def at(self, path: Sdf.Path) -> "PrimSource":
        return self._other(self._prim_scan.at(path.pathString))

    def children(self) -> list["PrimSource"]:
        """Those that are not left out of the cell."""
        return [self._other(child) for child in self._children if child.path not in self.name_index.left_out]

    def has(self, api: str) -> bool:
        return f"Botrail{api}API" in self.traits.schemas

    def error(self, message: str) -> BotrailError:
        return BotrailError(f"{self.path}: {message}")

    def get(self, name: str) -> Any:
        full_name = f"botrail:{name}"
        return schema.value(self.prim, full_name) if full_name in self.traits.properties else schema.fallback(full_name)

    def checked(self, check: Callable[[str, Any], T], name: str) -> T:
        return check(f"{self.path}: botrail:{name}", self.get(name))

    def stated(self, check: Callable[[str, Any], T], name: str) -> T | None:
        """None where nobody wrote the property."""
        full_name = f"botrail:{name}"
        if full_name not in self.traits.properties or schema.authored(self.prim, full_name) is None:
            return None
        return self.checked(check, name)

    def own_vector(self, name: str, check: Callable[[str, Any], Floats] = values.vector) -> Floats:
        """A vector that is stated in the prim's own axes, in those of `placement.pose`. It is mirrored, not scaled."""
        x, y, z = self.checked(check, name)
        return np.array([-x if self.placement.is_mirrored else x, y, z])

    def world_vector(self, name: str, check: Callable[[str, Any], Floats] = values.vector) -> Floats:
        return rotate(self.placement.pose, self.own_vector(name, check))

    def targets(self, name: str) -> list[Sdf.Path]:
        full_name = f"botrail:{name}"
        return schema.targets(self.prim, full_name) if full_name in self.traits.properties else []

    def nodes(self, name: str, *, empty_groups_allowed: bool = False) -> tuple[NodeIndex, ...]:
        found = []
        for path in self.targets(name):
            if (node := node_at(self.tree, path)) is not None:
                found.append(node)
            elif not (empty_groups_allowed and _is_empty_group(self.prim.GetStage().GetPrimAtPath(path))):
                raise UnknownName(f"{self.path}: botrail:{name} names {path}, which is no obstacle of the cell")
        return tuple(found)

    def things(self, name: str, kind: Kind) -> tuple[str, ...]:
        found = {path: self.name_index.thing_name(path) for path in self.targets(name)}
        for path, thing in found.items():
            if self.name_index.paths[kind].get(thing) != path:
                raise UnknownName(f"{self.path}: botrail:{name} names {path}, which is no {kind} of the cell")
        return tuple(found.values())

    def one_thing(self, name: str, kind: Kind) -> str:
        found = self.things(name, kind)
        if len(found) != 1:
            raise self.error(f"botrail:{name} must name one {kind}, and names {len(found)}")
        return found[0]

    def table(self, names: str, entries: str) -> dict[str, Any]:
        """Two arrays as a mapping."""
        keys, items = self.checked(values.names, names), list(self.get(entries))
        if len(keys) != len(items) or len(set(keys)) < len(keys):
            raise self.error(f"botrail:{names} must have a different name for each of botrail:{entries}")
        return dict(zip(keys, items, strict=True))

    def zone(self) -> Zone:
        """The cube, with its axes renamed so that Z is the most upright: on a Y-up stage that is its own Y."""
        self._require_type("Cube")
        if self.placement.scale is None:
            raise self.error("a zone must be a box, but a scale above it shears this one")
        sides = np.abs(self.placement.scale) * values.positive(
            f"{self.path}: size", self.prim.GetAttribute("size").Get()
        )
        heights = rotation_matrix(self.placement.pose)[2].tolist()
        up = max((2, 1, 0), key=lambda axis: abs(heights[axis]))
        if up == 2 and heights[2] > 0:
            return Zone(self.placement.pose, tuple(sides.tolist()))
        turn = turning_z_to(np.eye(3)[up] * np.sign(heights[up]))
        x, y, z = (sides @ np.abs(rotation_matrix(turn)).round()).tolist()
        return Zone(compose(self.placement.pose, turn), (x, y, z))

    def points(self) -> Floats:
        """A curve's points, in metres and in the frame `placement.pose`."""
        self._require_type("BasisCurves")
        stored = np.asarray(schema.authored(self.prim, "points") or [], dtype=np.float64)
        points: Floats = np.array([[as_written(x) for x in point] for point in stored.tolist()])
        if len(points) < 2 or not np.isfinite(points).all():
            raise self.error("the curve needs at least two points, all finite")
        return points @ self.placement.stretch.T

    def _other(self, scanned: ScannedPrim) -> "PrimSource":
        name = from_identifier(scanned.name)
        return PrimSource(name, scanned, self.name_index, self.tree, self._place, self._prim_scan)

    def _require_type(self, type_name: str) -> None:
        if self.traits.kind != type_name:
            raise self.error(f"its schema belongs on a {type_name}, not on a {self.traits.kind or 'bare prim'}")
