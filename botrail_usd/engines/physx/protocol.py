"""What the PhysX engine asks of a runtime: plain reads and writes by prim path, with no physics in them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Ints

Singles = NDArray[np.float32]
RowIndices = Sequence[int] | Ints
Edits = dict[str, bool | float | Floats | list[str]]


class ContactPoints(NamedTuple):
    """A row a point, from each side that is a sensor: `forces * normals` acts on the first of the two `actors`."""

    actors: Ints
    forces: Singles
    normals: Singles
    points: Singles


def too_many_contacts(capacity: int) -> BotrailError:
    return BotrailError(
        f"PhysX made more than {capacity} contact points in one step, and cannot report them all. "
        "Look for bodies that overlap, or give the ones that touch fewer colliders"
    )


class Table(Protocol):
    """One quantity of some prims. `values` starts as zeros, with a row for each of `paths`."""

    values: Singles

    @property
    def paths(self) -> list[str]:
        """In the runtime's own order, which is the same for every table of these prims."""

    @property
    def joint_names(self) -> list[str]:
        """The columns of a joint quantity."""

    def read(self) -> Singles:
        """Fills `values`, and returns it."""

    def write(self, rows: RowIndices | None = None) -> None: ...

    def wake(self, rows: RowIndices) -> None: ...

    def close(self) -> None:
        """Frees it before the driver closes."""


class ContactSensors(Protocol):
    """The contacts of the last step that involve some bodies, which `paths` lists in the runtime's own order."""

    paths: list[str]

    def read(self) -> tuple[ContactPoints, Singles]:
        """Also returns the sum of the friction forces on each body. Raises rather than leave points out."""

    def actor_paths(self, actors: Ints) -> list[str]: ...

    def close(self) -> None:
        """Frees them before the driver closes."""


class Driver(Protocol):
    """One loaded simulation stage, built from its text.

    The runtime warms up with a step of a nanosecond, in which a rounding error between touching bodies becomes
    metres a second. Nothing has moved after it, but the caller has to zero the velocities.
    """

    def step(self, dt: float) -> None: ...

    def table(self, quantity: str, paths: list[str]) -> Table:
        """`quantity` is the name of an ovphysx tensor type, such as `RIGID_BODY_POSE`."""

    def contact_sensors(self, paths: list[str], capacity: int) -> ContactSensors:
        """`capacity` is the number of points to make room for at first."""

    def set_kinematic_targets(self, paths: tuple[str, ...], poses: Floats, *, turning: bool) -> None:
        """Unless `turning`, the orientations are those of before and need not be written."""

    def edit(self, path: str, values: Edits) -> None:
        """Changes properties of a prim: a flag, a number, a vector, an xyzw quaternion or a relationship's targets."""

    def add_layer(self, text: str) -> None:
        """Adds the prims that a layer has below the stage's root prim."""

    def close(self) -> None:
        """Closing twice is harmless."""
