"""Where the goals of a motion are, as far as the stage alone can tell."""

from collections.abc import Iterator

from botrail_usd.cell.programs import Anchor, Waypoint
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD, Riding
from botrail_usd.folding.units import Fold


def fixed_goals(fold: Fold | None, waypoint: Waypoint) -> Iterator[tuple[str, Waypoint]]:
    """The goal in the world, at each place of its pattern, with words for that place.

    There is none if its frame can move, since only a bake knows where that will be. With no `fold`, any frame may.
    """
    if waypoint.anchor is None or (fold and not _can_move(fold, waypoint.anchor)):
        yield from goals_at_start(waypoint)


def goals_at_start(waypoint: Waypoint) -> Iterator[tuple[str, Waypoint]]:
    """As `fixed_goals`, with every frame where it starts."""
    anchor = waypoint.anchor
    if anchor is None:
        yield "", waypoint
    else:
        for index, pose in enumerate(anchor.places):
            yield f" to place {index}" if anchor.is_pattern else "", waypoint.in_world(pose)


def _can_move(fold: Fold, anchor: Anchor) -> bool:
    try:
        frame = Riding(fold).anchor_frame(anchor)
    except BotrailError:
        # The bake says why it cannot follow this frame.
        return True
    return frame != WORLD and (frame >= len(fold.units) or fold.units[frame].can_move)
