"""The quickest move along one coordinate, at a limited speed and acceleration."""

import math
from typing import NamedTuple


class Phase(NamedTuple):
    """From `start` seconds on, the coordinate has this `position`, `velocity` and constant `acceleration`."""

    start: float
    position: float
    velocity: float
    acceleration: float

    def at(self, seconds: float) -> tuple[float, float]:
        """The position and the velocity."""
        start, position, velocity, acceleration = self
        since = seconds - start
        return position + since * (velocity + since * acceleration / 2), velocity + since * acceleration


class Profile(NamedTuple):
    """A move in four phases, of which any may take no time: it changes speed, cruises, brakes, and then stands."""

    changing: Phase
    cruising: Phase
    braking: Phase
    standing: Phase

    @property
    def duration(self) -> float:
        return self.standing.start

    def at(self, seconds: float) -> tuple[float, float]:
        """The position and the velocity."""
        changing, cruising, braking, standing = self
        if standing.start <= seconds:
            return standing.at(seconds)
        if braking.start <= seconds:
            return braking.at(seconds)
        return cruising.at(seconds) if cruising.start <= seconds else changing.at(seconds)


def profile(position: float, velocity: float, target: float, speed: float, acceleration: float | None) -> Profile:
    """The move to `target`, which may be infinite. At zero `speed` it only brakes. With no `acceleration`, at once."""
    if acceleration is None or math.isinf(acceleration):
        cruise = Phase(0.0, position, math.copysign(speed, target - position), 0.0)
        end = Phase(abs(target - position) / speed, target, 0.0, 0.0) if speed else Phase(0.0, position, 0.0, 0.0)
        return Profile(cruise, cruise, end, end)
    soonest_stop = position + velocity * abs(velocity) / (2 * acceleration)
    if not speed or abs(target - soonest_stop) < 1e-12:
        brake = Phase(0.0, position, velocity, -math.copysign(acceleration, velocity))
        stop = Phase(abs(velocity) / acceleration, target if speed else soonest_stop, 0.0, 0.0)
        return Profile(brake, brake, brake, stop)
    sense = math.copysign(1.0, target - soonest_stop)
    top = sense * min(speed, math.sqrt(acceleration * sense * (target - position) + velocity**2 / 2))
    changing = Phase(0.0, position, velocity, math.copysign(acceleration, top - velocity))
    reached = abs(top - velocity) / acceleration
    cruising = Phase(reached, changing.at(reached)[0], top, 0.0)
    brake_at = target - sense * top**2 / (2 * acceleration)
    braking = Phase(reached + max((brake_at - cruising.position) / top, 0.0), brake_at, top, -sense * acceleration)
    return Profile(changing, cruising, braking, Phase(braking.start + abs(top) / acceleration, target, 0.0, 0.0))


def standing_at(position: float) -> Profile:
    return profile(position, 0.0, position, 0.0, None)
