"""Tells whether a robot and its load are free at a configuration, and along a curve of them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from botrail_usd.geometry.collision import CONTACT_DEPTH, FIRST_ONLY
from botrail_usd.geometry.compiling import RepeatedCall
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.part_kernels import TOUCH
from botrail_usd.geometry.transforms import IDENTITY, Bools, Floats, Ints, compose, transform_points
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.problem import Carried, Surroundings
from botrail_usd.motion.reach import Reach, box_corners
from botrail_usd.motion.self_collision import allowed_depths, checked_pairs
from botrail_usd.motion.sweep_kernels import MASK, OBJECT, OTHER_BODY, NamedBodies, PackedChecks, measure, sweep

# The room, in metres, that a detour leaves for a servo's lag where it can.
MARGIN = 0.01
_LEAST_DEPTH = 1e-4


class Checker:
    """Reads the world and never changes it. Call `prepare` before checking curves.

    `first_pose` is the joint vector that the robot has on the stage, which decides how far its own links may overlap.
    """

    def __init__(self, kinematics: Kinematics, surroundings: Surroundings, first_pose: Floats | None = None) -> None:
        self._kinematics, self._surroundings = kinematics, surroundings
        model, world = kinematics.model, surroundings.world
        links = [Carried(surroundings.first_link + i, i, IDENTITY, frozenset()) for i in range(len(model.links))]
        self._bodies = bodies = [*links, *surroundings.carried]
        body_tables = NamedBodies(
            objects=np.array([body.object for body in bodies], dtype=np.int64),
            links=np.array([body.link for body in bodies], dtype=np.int64),
            mounts=np.array([body.link_from_object for body in bodies], dtype=np.float64),
            link_poses=np.tile(surroundings.base_pose, (len(links), 1)).astype(np.float64),
        )
        self._tables = (world.solids, world.placement, kinematics.tables, (*body_tables,))
        self._boxes = [*kinematics.link_boxes, *(bounds(world.objects[load.object]) for load in surroundings.carried)]

        shaped = [i for i, body in enumerate(bodies) if world.objects[body.object]]
        checks = [(i, MASK, 0) for i in reversed(shaped) if kinematics.moved_by[bodies[i].link].any()]
        checks += [(a, OTHER_BODY, b) for a, b in checked_pairs(kinematics)]
        for i in (i for i in shaped if i >= len(links)):
            allowed = {bodies[i].link, *bodies[i].touch_links}
            checks += [(i, OTHER_BODY, link) for link in shaped if link < len(links) and link not in allowed]
            apart = [
                j for j in shaped if j > i and model.rigid_root(bodies[j].link) != model.rigid_root(bodies[i].link)
            ]
            checks += [(i, OTHER_BODY, j) for j in apart]
        checks = [(a, kind, b) for a, kind, b in checks if kind == MASK or not self._may_touch(a, b)]
        self._standing_checks = np.array(checks, dtype=np.int64).reshape(-1, 3)
        self._allowed = {} if first_pose is None else allowed_depths(kinematics, first_pose)
        self._mask = np.asarray(surroundings.mask, dtype=np.bool_)
        self._reset()
        self._measure_gaps = RepeatedCall(measure)
        self._sweep_curve = RepeatedCall(sweep)
        self.work = 0
        self._skips_itself = False

    def collision(self, q: Floats) -> str | None:
        """The two things that collide at `q`, if any do."""
        pair = next(self.colliding_pairs(q), None)
        return pair and self._describe(*pair)

    def colliding_pairs(self, q: Floats) -> Iterator[tuple[int, int]]:
        """For each link or load that collides at `q`, its object and one that it hits."""
        self._reset()
        gaps, others = self._measure(q, TOUCH)
        return ((self._object_of(check), int(others[check])) for check in np.flatnonzero(gaps < 0.0).tolist())

    def prepare(self, start: Floats, goal: Floats, low: Floats, high: Floats) -> None:
        """For curves between `low` and `high`. What is close at the start or the goal needs no more room than there."""
        self._reset()
        close = []
        for q in (start, goal):
            while True:
                gaps, others = self._measure(q, 2 * MARGIN)
                found = np.flatnonzero((self._checks[:, 1] == MASK) & (gaps < math.inf))
                if not len(found):
                    break
                self._masks[self._checks[found, 0], others[found]] = False
                close += [(self._checks[check, 0], OBJECT, others[check]) for check in found]
        # Those against the surroundings stay first.
        outward = np.count_nonzero(self._checks[:, 1] == MASK)
        self._checks: Ints = np.insert(self._checks, outward, np.array(close, dtype=np.int64).reshape(-1, 3), axis=0)
        self._outward = outward + len(close)
        self._depths = self._usual_depths()
        least = np.minimum(self._measure(start, 2 * MARGIN)[0], self._measure(goal, 2 * MARGIN)[0])
        self._margins = np.clip(least / 2, 0.0, MARGIN)
        # A sheet is never deeper in another than it is thick, so for it less must count as a collision.
        thickness = np.array([(top - bottom).min() for bottom, top in self._boxes])[self._checks[:, 0]]
        far = self._checks[:, 1] == MASK
        self._depths[far] = np.clip(thickness[far] / 5, _LEAST_DEPTH, CONTACT_DEPTH)
        self._levers = self._find_levers(Reach(self._kinematics, low, high))
        # A sweep steps through a contact by twice its depth. Links that may overlap still take the usual short steps.
        self._levers *= np.maximum(self._depths / CONTACT_DEPTH, 1.0)[:, None]

    @contextmanager
    def ignoring_itself(self) -> Iterator[None]:
        """Curves are checked against the surroundings alone, which is less than half the work."""
        self._skips_itself = True
        try:
            yield
        finally:
            self._skips_itself = False

    def free_fraction(self, start: Floats, end: Floats, room: float) -> float:
        """How far along a straight joint move the robot gets with `room` times the margin; infinite if all the way."""
        at, check, _ = self._sweep(np.array((start, (start + end) / 2, end)), room)
        return math.inf if check < 0 else at

    def is_free(self, start: Floats, end: Floats, room: float) -> bool:
        return self.free_fraction(start, end, room) == math.inf

    def obstruction(self, curve: Floats, room: float) -> str | None:
        """The two things that first collide along a quadratic Bezier curve, if any do."""
        _, check, other = self._sweep(curve, room)
        return None if check < 0 else self._describe(self._object_of(check), other)

    def _reset(self) -> None:
        self._checks = self._standing_checks
        self._depths = self._usual_depths()
        self._masks: Bools = np.tile(self._mask, (len(self._bodies), 1))
        for mask, body in zip(self._masks, self._bodies, strict=True):
            if body.object in self._surroundings.allowed:
                mask &= ~self._surroundings.allowed[body.object]

    def _may_touch(self, a: int, b: int) -> bool:
        partners = self._surroundings.allowed.get(self._bodies[a].object)
        return partners is not None and bool(partners[self._bodies[b].object])

    def _usual_depths(self) -> Floats:
        depths = np.full(len(self._checks), CONTACT_DEPTH)
        for (a, b), depth in self._allowed.items():
            depths[(self._checks == (a, OTHER_BODY, b)).all(axis=1)] = depth
        return depths

    def _packed_checks(self) -> PackedChecks:
        return self._checks, self._depths, self._masks, FIRST_ONLY

    def _measure(self, q: Floats, limit: float) -> tuple[Floats, Ints]:
        gaps = np.empty(len(self._checks))
        others = np.empty(len(self._checks), dtype=np.int64)
        self._measure_gaps.call(*self._tables, self._packed_checks(), self._kinematics.vector(q), limit, gaps, others)
        return gaps, others

    def _sweep(self, curve: Floats, room: float) -> tuple[float, int, int]:
        count = self._outward if self._skips_itself else len(self._checks)
        checks = self._packed_checks()
        work_space = np.zeros((3, count))
        q = np.empty(curve.shape[1])
        curve = np.ascontiguousarray(curve, np.float64)
        at, check, other, work = self._sweep_curve.call(
            *self._tables, checks, curve, self._levers, self._margins, room, work_space, q
        )
        self.work += work
        return at, check, other

    def _find_levers(self, reach: Reach) -> Floats:
        """For each check and actuated joint, the most that a unit of the joint can change the gap."""
        levers = np.zeros((len(self._bodies), len(self._kinematics.model.joints)))
        for i, (body, box) in enumerate(zip(self._bodies, self._boxes, strict=True)):
            pose = compose(reach.link_poses[body.link], body.link_from_object)
            levers[i] = reach.levers(body.link, transform_points(pose, box_corners(*box)))
        carries = self._kinematics.carries[[body.link for body in self._bodies]]
        rows = levers[self._checks[:, 0]]
        paired = self._checks[:, 1] == OTHER_BODY
        a, b = self._checks[paired, 0], self._checks[paired, 2]
        # A joint that carries both bodies leaves their gap as it is.
        rows[paired] = (levers[a] + levers[b]) * (carries[a] ^ carries[b])
        return rows @ self._kinematics.gearing

    def _object_of(self, check: int) -> int:
        return int(self._bodies[self._checks[check, 0]].object)

    def _describe(self, own: int, other: int) -> str:
        names = self._surroundings.names
        return f"{names[own]!r} hits {names[other]!r}"
