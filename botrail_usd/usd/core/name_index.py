"""What a stage's things are called, and where each one is."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal, Protocol, cast, get_args

from pxr import Sdf, Usd

from botrail_usd.cell import devices
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.usd.core.names import GEOMETRY_CHILD, from_identifier, to_identifier
from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.reading.sizes import check_prim_count
from botrail_usd.usd.robots.find import robot_root
from botrail_usd.usd.robots.graph import StageJoints

Kind = Literal["sensor", "signal", "device", "robot", "camera", "motion", "program", "variable", "pattern", "fault"]
KINDS: tuple[Kind, ...] = get_args(Kind)
# These share their names, since an expression reads any of them by its name alone.
LANE_KINDS: tuple[Kind, ...] = ("sensor", "signal", "device", "variable")

SCOPES: dict[Kind, str] = {
    "sensor": "Sensors",
    "signal": "Signals",
    "device": "Devices",
    "robot": "Robots",
    "camera": "Cameras",
    "motion": "Motions",
    "program": "Programs",
    "variable": "Variables",
    "pattern": "Patterns",
    "fault": "Faults",
}

KIND_OF_SCHEMA: dict[str, Kind] = {
    "BotrailZoneSensorAPI": "sensor",
    "BotrailBeamSensorAPI": "sensor",
    "BotrailVisionSensorAPI": "sensor",
    "BotrailSignalAPI": "signal",
    **dict.fromkeys(devices.KIND_OF_SCHEMA, "device"),
    "BotrailRobotAPI": "robot",
    "PhysicsArticulationRootAPI": "robot",
    "BotrailMotionAPI": "motion",
    "BotrailProgramAPI": "program",
    "BotrailVariableAPI": "variable",
    "BotrailPatternAPI": "pattern",
    "BotrailFaultAPI": "fault",
}


class PrimWalk(Iterator[Usd.Prim], Protocol):
    """The iterator of a `Usd.PrimRange`."""

    def PruneChildren(self) -> None:
        """Skips what is below the prim that was given last."""


def walk(root: Usd.Prim) -> PrimWalk:
    """`root` and all below it, instances included."""
    return cast(PrimWalk, iter(Usd.PrimRange(root, Usd.TraverseInstanceProxies())))


def cell_root(stage: Usd.Stage) -> Usd.Prim:
    if default := stage.GetDefaultPrim():
        return default
    cells = [prim for prim in stage.GetPseudoRoot().GetChildren() if "BotrailCellAPI" in applied_schemas(prim)]
    return cells[0] if len(cells) == 1 else stage.GetPseudoRoot()


class NameIndex:
    """One walk of the stage. Obstacles are not listed, since their names are their paths."""

    def __init__(self, stage: Usd.Stage) -> None:
        check_prim_count(stage)
        root = cell_root(stage)
        self.root: Sdf.Path = root.GetPath()
        tops = stage.GetPseudoRoot().GetChildren()
        beside = [prim for prim in tops if prim != root] if root in tops else []
        # The other root prims are in the cell too: by their names, or by their paths where the root has such a child.
        self.beside: dict[Sdf.Path, str] = {p.GetPath(): "/" if root.GetChild(p.GetName()) else "" for p in beside}
        self.cells: set[Sdf.Path] = {self.root}
        self.paths: dict[Kind, dict[str, Sdf.Path]] = {kind: {} for kind in KINDS}
        self.mounted: list[Sdf.Path] = []
        self.clashes: dict[Sdf.Path, str] = {}
        self.faults: list[BotrailError] = []
        self.left_out: set[str] = set()
        joints = StageJoints(stage)
        for prim in chain(walk(root), *map(walk, beside)):
            for schema in applied_schemas(prim):
                if schema == "BotrailCellAPI":
                    self.cells.add(prim.GetPath())
                elif schema == "BotrailMountAPI":
                    self.mounted.append(prim.GetPath())
                elif kind := KIND_OF_SCHEMA.get(schema):
                    try:
                        self._list(kind, (robot_root(prim, joints) if kind == "robot" else prim).GetPath())
                    except BotrailError as error:
                        self.faults.append(error)
            # Editors leave their viewports' cameras beside the root.
            if prim.GetTypeName() == "Camera" and prim.GetPath().HasPrefix(self.root):
                self._list("camera", prim.GetPath())

    def prims(self, stage: Usd.Stage) -> Iterator[Usd.Prim]:
        """Every prim of the cell."""
        return chain.from_iterable(walk(stage.GetPrimAtPath(path)) for path in (self.root, *self.beside))

    def find(self, kind: Kind, name: str, where: str = "") -> Sdf.Path:
        """The prim of a thing, given by its name or its path."""
        things = self.paths[kind]
        if isinstance(name, str):
            if name in things:
                return things[name]
            for path in things.values():
                if path.pathString == name:
                    return path
        raise unknown_name(kind, name, things, where)

    def leave_out(self, path: Sdf.Path) -> list[str]:
        """Has readers pass over a faulty prim, or the robot that it is part of. Returns the names that go with it."""
        path = next((root for root in self.paths["robot"].values() if path.HasPrefix(root)), path)
        self.left_out.add(str(path))
        self.mounted = [each for each in self.mounted if not each.HasPrefix(path)]
        gone = [(things, name) for things in self.paths.values() for name, at in things.items() if at.HasPrefix(path)]
        for things, name in gone:
            del things[name]
        return [str(path), self.obstacle_name(path), *(name for _, name in gone)]

    def holder(self, kind: Kind, name: str) -> Sdf.Path | None:
        """What already has `name` in the namespace of `kind`."""
        kinds = LANE_KINDS if kind in LANE_KINDS else (kind,)
        return next((self.paths[shared][name] for shared in kinds if name in self.paths[shared]), None)

    def cell_of(self, path: Sdf.Path) -> Sdf.Path:
        """The nearest cell above `path`."""
        return next((above for above in path.GetParentPath().GetAncestorsRange() if above in self.cells), self.root)

    def prefix(self, cell: Sdf.Path) -> str:
        return "" if cell == self.root else f"{self.obstacle_name(cell)}/"

    def thing_name(self, path: Sdf.Path) -> str:
        return self.prefix(self.cell_of(path)) + from_identifier(path.name)

    def obstacle_name(self, path: Sdf.Path) -> str:
        if path.name == GEOMETRY_CHILD:
            path = path.GetParentPath()
        if path != self.root and (lead := self.beside.get(path.GetPrefixes()[0])) is not None:
            return lead + "/".join(map(from_identifier, path.pathString[1:].split("/")))
        below = path.name if path == self.root else path.MakeRelativePath(self.root).pathString
        return "/".join(map(from_identifier, below.split("/")))

    def obstacle_path(self, name: str) -> Sdf.Path:
        """Where the obstacle `name` is, or would be."""
        if name.startswith("/") and Sdf.Path.IsValidPathString(name):
            path = Sdf.Path(name)
            if not (path.IsPrimPath() and any(map(path.HasPrefix, (self.root, *self.beside)))):
                raise BotrailError(f"{name} is not a prim inside the cell, whose root is {self.root}")
            return path
        segments = name.split("/")
        if not all(segments):
            raise BotrailError(f"the name {name!r} has an empty part; slashes stand between a group and its member")
        is_beside = self.beside.get(Sdf.Path(f"/{to_identifier(segments[0])}")) == ""
        return (Sdf.Path.absoluteRootPath if is_beside else self.root).AppendPath(
            "/".join(map(to_identifier, segments))
        )

    def from_cell(self, cell: Sdf.Path, name: str) -> str:
        """The full name of what program text inside `cell` calls `name`."""
        if name.startswith("/") and Sdf.Path.IsValidPathString(name) and Sdf.Path(name).HasPrefix(self.root):
            path = Sdf.Path(name)
            listed = any(path in things.values() for things in self.paths.values())
            return self.thing_name(path) if listed else self.obstacle_name(path)
        # Text that reaches out of the root is left to fail as an unknown name.
        while name.startswith("../") and cell != self.root:
            cell, name = self.cell_of(cell), name[3:]
        return self.prefix(cell) + name

    def to_cell(self, cell: Sdf.Path, full_name: str) -> str:
        """How program text inside `cell` spells `full_name`."""
        outward = ""
        while not full_name.startswith(self.prefix(cell)):
            cell, outward = self.cell_of(cell), f"{outward}../"
        return outward + full_name.removeprefix(self.prefix(cell))

    def _list(self, kind: Kind, path: Sdf.Path) -> None:
        name = self.thing_name(path)
        other = self.holder(kind, name)
        if other is None:
            self.paths[kind][name] = path
        elif other != path or name not in self.paths[kind]:
            self.clashes[path] = f"it and {other} are both named {name!r}; rename one"
