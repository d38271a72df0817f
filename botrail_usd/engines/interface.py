"""What the sequencer asks of a physics engine.

Bodies and articulations are known by their place in the `World`. Everything is in SI units and world axes, and a
pose is that of the body's own frame, not of its centre of mass. Whatever sleeps wakes by itself when a call here
would move it: its belt starts, its support leaves, or something pushes it. An engine prints nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.folding.world import Articulation
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose


class Contacts(NamedTuple):
    """One row for each pair of bodies that pressed on each other in the last tick, sorted by `bodies`.

    `bodies` is (n, 2) with the lower index first, so `GROUND` leads. `forces` is (n, 3): the normal and friction
    force on the first body. `points` is (n, 3): a point of the contact.
    """

    bodies: Ints
    forces: Floats
    points: Floats


NO_CONTACTS = Contacts(np.empty((0, 2), dtype=np.int64), np.empty((0, 3)), np.empty((0, 3)))


class Engine(ABC):
    """A loaded world, built as `Engine(world, dt, substeps)`; `substeps=None` is the engine's own default.

    `step` fills the arrays below in place. They have a row for each body, and hold for dynamic bodies and for
    the base of a floating articulation; other links follow from `joint_state`.
    """

    poses: Floats
    """(bodies, 7)."""
    velocities: Floats
    """(bodies, 6): the linear velocity of the centre of mass, then the angular velocity."""
    awake: Bools
    """(bodies,), for every kind: whether the last step moved the body or could have. Only such rows of `poses`
    change, and a pair with neither body awake may be missing from `contacts` although it still touches."""

    @abstractmethod
    def step(self) -> None:
        """Advances one tick of `dt`."""

    @abstractmethod
    def reset(self, poses: Floats, articulations: Sequence[Articulation]) -> None:
        """Goes on as if the world had just been loaded like this: at rest and awake, with no belt running, and with
        nothing grasped, ignored or absent. Gravity, masses and frictions stay. The world has no joint that can break.

        `poses` is (bodies, 7), and has the static bodies and the belts where they are. The `articulations` are the
        loaded ones, but for their coordinates and their power.
        """

    @abstractmethod
    def contacts(self) -> Contacts: ...

    @abstractmethod
    def move(self, bodies: Ints, poses: Floats) -> None:
        """Takes kinematic bodies, held bodies and carried bases to `poses` over the next step, pushing and
        carrying what they touch. One that is not moved again then stands still."""

    @abstractmethod
    def place(self, body: int, pose: Pose) -> None:
        """Puts a kinematic or dynamic body at `pose` at once and at rest, carrying nothing along."""

    @abstractmethod
    def set_velocity(self, body: int, velocity: Floats) -> None:
        """Sets a row of `velocities`, for a dynamic body or a floating base. A held or absent body ignores it, and
        a jointed one keeps what its joints allow."""

    @abstractmethod
    def set_gravity(self, gravity: tuple[float, float, float]) -> None: ...

    @abstractmethod
    def set_inertial(self, body: int, inertial: Inertial) -> None:
        """Gives a dynamic body without a joint another mass. `inertial` is the loaded one, scaled."""

    @abstractmethod
    def set_friction(self, body: int, friction: float) -> None:
        """Changes the friction of a body whose colliders are all of one material."""

    @abstractmethod
    def set_present(self, body: int, present: bool) -> None:
        """An absent kinematic or dynamic body stays where it is and touches nothing."""

    @abstractmethod
    def set_surface_velocity(self, belt: int, linear: Floats, angular: Floats) -> None:
        """Moves a belt's surface, in the belt's own axes and about its origin. Belts start at rest."""

    @abstractmethod
    def push(self, body: int, force: Floats, point: Floats) -> None:
        """Applies `force` at the world point `point` of a dynamic body or a link, throughout the next step."""

    @abstractmethod
    def twist(self, body: int, torque: Floats) -> None:
        """Applies `torque` to a dynamic body or a link, throughout the next step."""

    @abstractmethod
    def set_joint_rates(self, articulation: int, rates: Floats) -> None:
        """Sets the rates of the coordinates, so that an arm loaded in mid-motion goes on. The command stays."""

    @abstractmethod
    def drive(self, articulation: int, positions: Floats, velocities: Floats) -> None:
        """Sets the servos' command: the joint vector wanted at the end of the next step, and its rate over that
        step. It stands until the next call; at load it is the start pose, at rest."""

    @abstractmethod
    def set_powered(self, articulation: int, powered: bool) -> None:
        """An unpowered joint has only a little drag."""

    @abstractmethod
    def joint_state(self, articulation: int) -> tuple[Floats, Floats]:
        """The coordinates, which are the joint vector and then any passive joints, and their rates.

        A continuous joint's value does not wrap.
        """

    def joint_positions(self, articulation: int) -> Floats:
        """The coordinates alone, which are all that most ticks need. Neither side changes them afterwards."""
        return self.joint_state(articulation)[0]

    @abstractmethod
    def joint_efforts(self, articulation: int) -> Floats:
        """What each servo put out in the last step. It holds only if it is asked for after every step."""

    @abstractmethod
    def grasp(self, body: int, carrier: int, carrier_from_body: Pose) -> None:
        """Fixes a dynamic body to `carrier`, where it is now and without a jump.

        On a link it is welded, so that its weight loads the arm. On a kinematic body it is held: it turns
        kinematic itself, and goes where `move` says.
        """

    @abstractmethod
    def release(self, body: int) -> None:
        """Ends a grasp; the body leaves with the velocity that it has."""

    @abstractmethod
    def set_ignored(self, body: int, group: str, ignored: bool) -> None:
        """Switches off, or back on, the collisions of a dynamic or kinematic body with the bodies of `group`."""

    @abstractmethod
    def close(self) -> None:
        """Frees the world. Several engines may be open at once, and closing twice is harmless."""
