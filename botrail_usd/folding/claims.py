"""What the programs and devices of a cell lay claim to, which the fold must keep apart or together."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeGuard, assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.base import Carrier
from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.mounts import Mount, OnDevice, OnLink
from botrail_usd.errors import BotrailError
from botrail_usd.folding.carriers import outermost_first


@dataclass(frozen=True)
class Grasp:
    robot: str
    link: str | None


@dataclass
class Claims:
    """By node. A node with a `rule` roots a unit.

    `occasions` holds everything that moves a node: nodes with equal lists always move together, so they can be
    one body. `mounts` says what a node rides at the start.
    """

    rules: dict[NodeIndex, str] = field(default_factory=dict)
    occasions: dict[NodeIndex, list[tuple[object, ...]]] = field(default_factory=lambda: defaultdict(list))
    grasps: dict[NodeIndex, list[Grasp]] = field(default_factory=lambda: defaultdict(list))
    mounts: dict[NodeIndex, Mount] = field(default_factory=dict)
    pools: dict[NodeIndex, str] = field(default_factory=dict)


def gather_claims(cell: Cell) -> Claims:
    """In the order of the rules, as the first claim on a node gives its reason."""
    claims = Claims()
    _claim_mounted(cell, claims)
    _claim_picked(cell, claims)
    _claim_pools(cell, claims)
    return claims


def _claim_mounted(cell: Cell, claims: Claims) -> None:
    tree = cell.tree
    named: list[tuple[NodeIndex, Mount]] = [
        (node, OnDevice(device.name)) for device in outermost_first(cell) for node in device.objects
    ]
    named += [(tree.index_by_path[path], mount) for path, mount in cell.mounts.items() if _is_obstacle(cell, path)]
    owners: dict[NodeIndex, tuple[NodeIndex, Mount]] = {}
    for entry, mount in named:
        for node in tree.contents(entry):
            # The inner carrier takes all of what it names from the outer one.
            for below in tree.subtree(node)[1:]:
                if below in owners and owners[below][1] != mount:
                    del owners[below]
            owners[node] = (entry, mount)
    for node, (entry, mount) in owners.items():
        claims.mounts[node] = mount
        claims.occasions[node].append((entry, mount))
        if isinstance(mount, OnLink):
            link = cell.robots[mount.robot].model.link_names[mount.link]
            claims.rules[node] = f"carried by {mount.robot}/{link}"
            claims.grasps[node].append(Grasp(mount.robot, link))
        else:
            claims.rules[node] = f"moved by {mount.device}"


def _is_obstacle(cell: Cell, path: str) -> bool:
    """A robot's root or an axis may have obstacles below it, but its mount is its own."""
    others = [robot.path for robot in cell.robots.values()] + [device.path for device in cell.devices_of(Carrier)]
    return path in cell.tree.index_by_path and path not in others


def _claim_picked(cell: Cell, claims: Claims) -> None:
    """Reads every program on the stage. A name that is wrong is left for the bake of its program to report."""
    tree = cell.tree
    programs = [program for program in cell.programs.values() if any(map(_takes_or_leaves, program.actions))]
    for step in (step for program in programs for step in program.every_step()):
        for action in step.actions:
            if not _takes_or_leaves(action) or action.obj is None or action.obj not in tree.index:
                continue
            for node in tree.contents(tree.index[action.obj]):
                if isinstance(action, terms.Detach):
                    claims.occasions[node].append((step.path,))
                elif action.robot is not None and action.robot in cell.robots:
                    claims.rules.setdefault(node, "picked by a program")
                    claims.occasions[node].append((step.path, action.robot, action.link))
                    claims.grasps[node].append(Grasp(action.robot, action.link))


def _takes_or_leaves(action: terms.Action) -> TypeGuard[terms.Attach | terms.Detach]:
    """Whether the action changes what an obstacle moves with."""
    match action:
        case terms.Attach() | terms.Detach():
            return True
        case terms.Motion() | terms.Ramp() | terms.Track() | terms.Untrack() | terms.SetSignal() | terms.DeviceTerm():
            return False
        case terms.Halt() | terms.Resume() | terms.SetOverride() | terms.Abandon() | terms.Assign():
            return False
        case _:
            assert_never(action)


def _claim_pools(cell: Cell, claims: Claims) -> None:
    for source in cell.devices_of(Source):
        for member in source.pool:
            for node in cell.tree.contents(member):
                other = f"in the pool of {claims.pools[node]!r}" if node in claims.pools else None
                if other or isinstance(claims.mounts.get(node), OnDevice):
                    name = cell.tree.nodes[node].name
                    raise BotrailError(f"{source.path}: {name!r} is {other or claims.rules[node]} already")
                claims.pools[node] = source.name
                claims.rules.setdefault(node, f"in the pool of {source.name}")
                claims.occasions[node].append((source.name, member))
