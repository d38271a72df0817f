"""What a stage states of how bodies and joints move under physics, apart from their masses."""

from dataclasses import dataclass
from typing import NamedTuple

Triple = tuple[float, float, float]

# In m/s2.
EARTH_G = 9.81
EARTH_GRAVITY: Triple = (0.0, 0.0, -EARTH_G)
STILL: Triple = (0.0, 0.0, 0.0)


class Twist(NamedTuple):
    """A velocity in m/s and a spin in rad/s, both in world axes."""

    linear: Triple = STILL
    angular: Triple = STILL

    @property
    def moves(self) -> bool:
        return any(self.linear) or any(self.angular)


AT_REST = Twist()


@dataclass(frozen=True)
class BodyDynamics:
    """How a prop or a link moves, where an engine moves it.

    Attributes:
        linear_damping: In 1/s.
        angular_damping: In 1/s.
        weightless: Whether gravity leaves it alone.
        start: The velocity of its centre of mass, and its spin, at the start.
    """

    linear_damping: float = 0.0
    angular_damping: float = 0.0
    weightless: bool = False
    start: Twist = AT_REST


PLAIN_BODY = BodyDynamics()


@dataclass(frozen=True)
class Surface:
    """The moving surface of a body that stays in place.

    Attributes:
        twist: How the surface moves at the body's origin.
        running: Whether it moves at the start.
    """

    twist: Twist
    running: bool


class JointFriction(NamedTuple):
    """What resists a joint, in N·m or N.

    Attributes:
        static: The most that holds it while it stands.
        dynamic: What brakes it while it moves.
        viscous: What is added to that for each rad/s or m/s.
    """

    static: float = 0.0
    dynamic: float = 0.0
    viscous: float = 0.0


NO_FRICTION = JointFriction()
# A joint that is slower than this, in rad/s or m/s, is under its static friction.
STANDING_RATE = 1e-3
