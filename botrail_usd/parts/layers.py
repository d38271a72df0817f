"""Lays cases out in one layer of a pallet. Positions are counted from the pallet's middle."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

_ROUNDING = 1e-9


class Spot(NamedTuple):
    """The middle of one case. Unless it `is_turned`, its length is along X."""

    x: float
    y: float
    is_turned: bool


class Block(NamedTuple):
    """So many `columns` along X, and `rows` along Y, of cases that all stand alike."""

    columns: int
    rows: int
    is_turned: bool


class LayerPlan(NamedTuple):
    """Blocks, each with the position of its middle, and the `area` of the rectangle around them."""

    blocks: tuple[tuple[Block, float, float], ...]
    area: float

    @property
    def cases(self) -> int:
        return sum(block.columns * block.rows for block, _, _ in self.blocks)


class Packer:
    """`case` and `room` are a length and a width. Both include one gap, so that cases stand at that pitch."""

    def __init__(self, case: tuple[float, float], room: tuple[float, float]) -> None:
        self._case = case
        self._room = room

    def spots(self, layout: LayerPlan) -> list[Spot]:
        found = []
        for block, x, y in layout.blocks:
            pitch_x, pitch_y = self._pitch(block.is_turned)
            for row, column in product(range(block.rows), range(block.columns)):
                found.append(
                    Spot(
                        x + (column - (block.columns - 1) / 2) * pitch_x,
                        y + (row - (block.rows - 1) / 2) * pitch_y,
                        block.is_turned,
                    )
                )
        return found

    def columns(self) -> Iterator[LayerPlan]:
        """One block."""
        for block in (*self._blocks(False), *self._blocks(True)):
            yield LayerPlan(((block, 0.0, 0.0),), math.prod(self._size(block)))

    def interlocked(self) -> Iterator[LayerPlan]:
        """A block, and beside it one of turned cases. Turning the layer round moves the joints between them."""
        for first, second in product(self._blocks(False), self._blocks(True)):
            (length_a, width_a), (length_b, width_b) = self._size(first), self._size(second)
            if self._fits(length_a + length_b, 0.0):
                blocks = ((first, -length_b / 2, 0.0), (second, length_a / 2, 0.0))
                yield LayerPlan(blocks, (length_a + length_b) * max(width_a, width_b))
            if self._fits(0.0, width_a + width_b):
                blocks = ((first, 0.0, -width_b / 2), (second, 0.0, width_a / 2))
                yield LayerPlan(blocks, max(length_a, length_b) * (width_a + width_b))

    def pinwheels(self) -> Iterator[LayerPlan]:
        """Four blocks around the middle, each turned against its neighbours."""
        for first, second in product(self._blocks(False), self._blocks(True)):
            (length_a, width_a), (length_b, width_b) = self._size(first), self._size(second)
            longer = length_a - length_b
            wider = width_a - width_b
            # Otherwise two blocks that are diagonally opposite would overlap.
            if self._fits(length_a + length_b, width_a + width_b) and longer * wider <= _ROUNDING:
                blocks = [(first, sign * length_b / 2, sign * width_b / 2) for sign in (-1, 1)]
                blocks += [(second, sign * length_a / 2, -sign * width_a / 2) for sign in (-1, 1)]
                yield LayerPlan(tuple(blocks), (length_a + length_b) * (width_a + width_b))

    def _blocks(self, is_turned: bool) -> list[Block]:
        most = (
            math.floor(room / pitch + _ROUNDING) for room, pitch in zip(self._room, self._pitch(is_turned), strict=True)
        )
        return [Block(columns, rows, is_turned) for columns, rows in product(*(range(1, count + 1) for count in most))]

    def _pitch(self, is_turned: bool) -> tuple[float, float]:
        return (self._case[1], self._case[0]) if is_turned else self._case

    def _size(self, block: Block) -> tuple[float, float]:
        pitch_x, pitch_y = self._pitch(block.is_turned)
        return block.columns * pitch_x, block.rows * pitch_y

    def _fits(self, length: float, width: float) -> bool:
        return length <= self._room[0] + _ROUNDING and width <= self._room[1] + _ROUNDING


STYLES: dict[str, Callable[[Packer], Iterator[LayerPlan]]] = {
    "column": Packer.columns,
    "interlocked": Packer.interlocked,
    "pinwheel": Packer.pinwheels,
}
