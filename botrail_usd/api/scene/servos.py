"""How robots behave under physics."""

from collections.abc import Iterable

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.api.scene.identity import optional, restitution_of
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring import robots


class ServoAuthoring(SceneBase):
    """An argument left at None keeps what the stage says."""

    def set_robot_physics(
        self,
        robot: str | None = None,
        dynamic: bool = True,
        max_force: float | None = None,
        *,
        armature: float | None = None,
        mass_floor: float | None = None,
        floating: bool | None = None,
    ) -> None:
        """Makes the robot a servoed articulation in either scope or, with `dynamic=False`, follow its plan in both.

        Args:
            robot: Its name.
            dynamic: Whether an engine simulates it.
            max_force: The cap on every servo, in N·m or N; by default each joint's effort limit.
            armature: The reflected inertia of each drive; by default 0.05 kg·m², or 0.1 kg.
            mass_floor: The least mass of a link that has geometry and states none; by default 0.2 kg.
            floating: Whether the base is free, as a walking machine's is.
        """
        placed = self._robot(robot, what := "set_robot_physics")
        settings = {
            "dynamic": values.flag(f"{what}: dynamic", dynamic),
            "maxForce": optional(values.positive, f"{what}: max_force", max_force),
            "armature": optional(values.not_negative, f"{what}: armature", armature),
            "massFloor": optional(values.not_negative, f"{what}: mass_floor", mass_floor),
            "floatingBase": optional(values.flag, f"{what}: floating", floating),
        }
        with self._editing() as editor:
            robots.set_settings(editor, placed, **settings)

    def set_gripper_drive(
        self, joints: Iterable[str] | None = None, max_force: float | None = None, *, robot: str | None = None
    ) -> None:
        """Makes the robot's grasps real under physics: the fingers' force and friction hold the part, or drop it.

        `joints` are the driven finger joints, by default those of the hand. `max_force` is what each finger presses
        with, by default its effort limit. To press, a finger must be sent past the part's face.
        """
        placed = self._robot(robot, what := "set_gripper_drive")
        model, force = placed.model, optional(values.positive, f"{what}: max_force", max_force)
        if joints is None:
            hand = [model.joints[link - 1] for link in model.hand_of(model.tool_link)[1:]]
            fingers = [joint for joint in model.actuated if joint in hand]
        else:
            fingers = [
                model.actuated[model.joint_index(name, what)] for name in values.names(f"{what}: joints", joints)
            ]
        if not fingers:
            raise BotrailError(
                f"{what}: name the finger joints of {placed.name!r}, from {', '.join(model.joint_names)}"
            )
        with self._editing() as editor:
            robots.set_gripper_drive(editor, placed, fingers, force)

    def set_link_material(
        self, link: str, friction: float | None = None, restitution: float | None = None, robot: str | None = None
    ) -> None:
        """Sets the surface of a link, such as a finger's pad."""
        placed, index = self._link(link, robot, what := "set_link_material")
        friction, restitution = (
            optional(values.not_negative, f"{what}: friction", friction),
            restitution_of(what, restitution),
        )
        with self._editing() as editor:
            robots.set_link_material(editor, placed, index, friction, restitution)
