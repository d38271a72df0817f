"""What the programs and devices of a cell lay claim to, which the fold must keep apart or together."""

from collections import defaultdict
from dataclasses import dataclass, field

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell


@dataclass(frozen=True)
class Grasp:
    robot: str
    link: str | None


@dataclass
class Claims:
    """By node.

    `handled` holds every occasion on which a node is attached or detached: nodes with equal lists are always
    taken and left together, so they can be one body.
    """

    handled: dict[int, list[tuple[object, ...]]] = field(default_factory=lambda: defaultdict(list))
    grasps: dict[int, list[Grasp]] = field(default_factory=lambda: defaultdict(list))


def gather_claims(cell: Cell) -> Claims:
    """Reads every program on the stage. A name that is wrong is left for the bake of its program to report."""
    claims, tree = Claims(), cell.tree
    for step in cell.every_step():
        for action in step.actions:
            if not isinstance(action, terms.Attach | terms.Detach) or action.obj not in tree.index:
                continue
            for node in tree.contents(tree.index[action.obj]):
                if isinstance(action, terms.Detach):
                    claims.handled[node].append((step.path,))
                elif action.robot is not None and action.robot in cell.robots:
                    claims.handled[node].append((step.path, action.robot, action.link))
                    claims.grasps[node].append(Grasp(action.robot, action.link))
    return claims
