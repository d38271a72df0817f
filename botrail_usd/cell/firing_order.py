"""The order in which a step's actions are fired."""

from collections.abc import Sequence

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.suction import SuctionCup


def grasps_first(cell: Cell, actions: Sequence[terms.Action]) -> Sequence[terms.Action]:
    """The actions, with each grasp ahead of the motions, so that a motion is planned with its load."""
    kinds = list(map(type, actions))
    if terms.Motion not in kinds:
        return actions
    first = kinds.index(terms.Motion)
    last = max((place for place, action in enumerate(actions) if _grasps(cell, action)), default=0)
    if last <= first:
        return actions
    # What lets go before a grasp goes ahead with it, as in a hand-over.
    between = actions[first : last + 1]
    ahead = [action for action in between if _changes_a_hold(cell, action)]
    behind = [action for action in between if not _changes_a_hold(cell, action)]
    return [*actions[:first], *ahead, *behind, *actions[last + 1 :]]


def _grasps(cell: Cell, action: terms.Action) -> bool:
    return _changes_a_hold(cell, action) and isinstance(action, terms.Attach | terms.Start)


def _changes_a_hold(cell: Cell, action: terms.Action) -> bool:
    if isinstance(action, terms.Switch):
        return isinstance(cell.devices[action.device], SuctionCup)
    return isinstance(action, terms.Attach | terms.Detach)
