"""A robot whose tool follows the mouse, in the cell as it stands at one time of a bake."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from botrail_usd.folding.allowed import AllowedPairs
from botrail_usd.folding.solids import Solids
from botrail_usd.geometry.collision import CONTACT_DEPTH
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import Pose, compose, relative
from botrail_usd.motion.checker import Checker
from botrail_usd.motion.ik import follow
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.problem import Carried, Surroundings
from botrail_usd.recording.recording import Recording
from botrail_usd.viewer.playback.moment import recorded_moment

_REACHED_METRES = 1e-4
_REACHED_RADIANS = 1e-3


class ToolDrag:
    """Nothing here changes the stage or the bake.

    Attributes:
        joints: (dof,): the robot's joint vector.
        moment: The cell, with the robot and what it holds at those joints.
        miss: How far the tool is from where it was last dragged to, in words; None if it is there.
        collisions: The names of each two things that collide.
    """

    def __init__(self, recording: Recording, robot: str, t: float) -> None:
        fold = recording.fold
        ticks = recording.in_ticks(t)
        self.robot = fold.cell.robots[robot]
        self.moment = recorded_moment(recording, t)
        self.miss: str | None = None
        self._kinematics = Kinematics(self.robot.model)
        self._first = fold.first_link[robot]
        self._base = self.moment.poses[self._first].copy()
        self._holds = [
            hold
            for hold in recording.holds
            if hold.robot == robot and hold.start <= ticks < (math.inf if hold.end is None else hold.end)
        ]
        poses = self.moment.poses
        self._in_link = [relative(poses[self._first + hold.link], poses[hold.unit]) for hold in self._holds]
        self._ground = recording.options.ground_height if recording.options else None
        self._solids = Solids(fold)
        self._allowed = AllowedPairs(fold, self._solids)
        self._surroundings = self._surroundings_in(recording)
        self._checker = Checker(self._kinematics, self._surroundings, self.robot.positions)
        # An engine may leave a joint a little past its limit.
        self.joints = np.clip(recording.joints[robot].at(ticks), self._kinematics.lower, self._kinematics.upper)
        self.collisions = self._collisions()

    @property
    def tool(self) -> Pose:
        return self._kinematics.link_pose(self.joints, self.robot.model.tool_link, self._base)

    def drag_to(self, tool: Pose) -> None:
        """The robot comes as near as it can without changing its posture."""
        link = self.robot.model.tool_link
        self.joints, distance, angle = follow(self._kinematics, link, relative(self._base, tool), self.joints)
        is_there = distance <= _REACHED_METRES and angle <= _REACHED_RADIANS
        self.miss = None if is_there else f"{1000 * distance:.0f} mm and {math.degrees(angle):.1f} degrees"
        poses = self.moment.poses.copy()
        links = self._kinematics.link_poses(self.joints, self._base)
        poses[self._first : self._first + len(links)] = links
        for hold, in_link in zip(self._holds, self._in_link, strict=True):
            poses[hold.unit] = compose(links[hold.link], in_link)
        self.moment = replace(self.moment, poses=poses)
        self.collisions = self._collisions()

    def _collisions(self) -> list[tuple[str, str]]:
        names = self._surroundings.names
        pairs = [(names[own], names[other]) for own, other in self._checker.colliding_pairs(self.joints)]
        return pairs + [(names[own], "the ground") for own in self._in_the_ground()]

    def _in_the_ground(self) -> Iterator[int]:
        """The links that move, and the loads, that are below the ground plane of a physics bake."""
        if self._ground is None:
            return
        around = self._surroundings
        links = self.moment.poses[self._first :]
        placed = {
            around.first_link + link: links[link] for link, joints in enumerate(self._kinematics.freedoms) if joints
        }
        placed |= {load.object: compose(links[load.link], load.link_from_object) for load in around.carried}
        for index, pose in placed.items():
            shapes = around.world.objects[index]
            is_below = shapes and bounds(shapes, pose)[0][2] < self._ground - CONTACT_DEPTH
            if is_below and index not in self._allowed.on_ground:
                yield index

    def _surroundings_in(self, recording: Recording) -> Surroundings:
        solids = self._solids
        start = recording.tracks.start
        bodies = self.moment.poses
        placed = zip(solids.body, solids.start_poses, strict=True)
        poses = np.array([compose(bodies[body], relative(start[body], pose)) for body, pose in placed])
        solids.world.move(np.arange(solids.count), poses)
        carried = tuple(
            Carried(index, hold.link, relative(bodies[self._first + hold.link], poses[index]), hold.touch_links)
            for hold in self._holds
            for index in solids.colliding(solids.of_bodies([hold.unit])).tolist()
        )
        in_the_way = solids.collides & ~np.isin(solids.body, list(self.moment.hidden))
        in_the_way[solids.links_of(self.robot.name)] = False
        in_the_way[[each.object for each in carried]] = False
        allowed = self._allowed.partners
        first = solids.first_link[self.robot.name]
        return Surroundings(solids.world, first, in_the_way, carried, self._base, solids.names, allowed)
