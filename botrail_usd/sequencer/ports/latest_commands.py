"""What was last asked of each device and robot, which their outputs show."""

from dataclasses import dataclass, field

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell

_MOVES = (terms.Advance, terms.MoveTo, terms.Goto, terms.Abandon)


@dataclass
class LatestCommands:
    """It is its own state.

    Attributes:
        moves: For each device, the last command that started or abandoned a move.
        numbers: For each device, the last distance or position that it was given.
        places: For each robot, the last index in a pattern that it was given.
    """

    moves: dict[str, terms.Action] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)
    places: dict[str, float] = field(default_factory=dict)

    def note(self, action: terms.Action, cell: Cell) -> None:
        if isinstance(action, _MOVES) and action.device:
            self.moves[action.device] = action
        if isinstance(action, terms.Advance):
            self.numbers[action.device] = terms.known(action.distance)
        elif isinstance(action, terms.MoveTo) and not isinstance(action.position, str):
            self.numbers[action.device] = terms.known(action.position)
        elif isinstance(action, terms.Motion) and action.index is not None:
            self.places[cell.motions[action.name].robot] = terms.known(action.index)
