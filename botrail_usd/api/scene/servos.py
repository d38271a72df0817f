"""How robots behave under physics."""

from collections.abc import Iterable

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.api.scene.identity import optional, restitution_of
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring import robots


class ServoAuthoring(SceneBase):
    """A figure that is left at None keeps the value that the stage has."""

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
        """Sets whether and how a physics engine simulates a robot.

        A simulated robot has a servo on each joint, so it can lag, sag and stall. An argument that is left at None
        keeps the value that the stage has.

        Args:
            robot: The robot's name. It may be left out if the cell has only one robot.
            dynamic: True simulates the robot in every physics bake. False has it follow its plan exactly in every one.
            max_force: The most that each servo can give, in N·m, or N for a prismatic joint. Unless stated, it is each
                joint's effort limit.
            armature: The inertia of each drive as the joint feels it, in kg·m², or kg for a prismatic joint. Unless
                stated, it is 0.05 kg·m² or 0.1 kg.
            mass_floor: The least mass, in kg, of a link that has geometry and states no mass; 0.2 unless stated.
            floating: Whether the base is free to move, as a walking machine's is. Unless stated, it is bolted down.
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
        """Makes a robot grasp by friction in a physics bake, so that a part can slip or be dropped.

        Without this, `seq.attach` fixes the part to the hand. For a finger to press, send it past the part's face.

        Args:
            joints: The names of the driven finger joints; by default the joints of the hand that has the tool link.
            max_force: What each finger presses with, in N, or N·m for a revolute joint. Unless stated, it is the
                joint's effort limit.
            robot: The robot's name. It may be left out if the cell has only one robot.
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
        """Sets the surface that a link, such as a finger's pad, has in a physics bake.

        An argument that is left at None keeps the value that the stage has.

        Args:
            link: The link, as `link` or `robot/link`.
            friction: The coefficient of friction; 0.5 unless stated.
            restitution: How much it bounces, from 0 (not at all) to 1 (with no loss).
            robot: The robot's name. It may be left out if the link is given as `robot/link`, or the cell has only one
                robot.
        """
        placed, index = self._link(link, robot, what := "set_link_material")
        friction, restitution = (
            optional(values.not_negative, f"{what}: friction", friction),
            restitution_of(what, restitution),
        )
        with self._editing() as editor:
            robots.set_link_material(editor, placed, index, friction, restitution)
