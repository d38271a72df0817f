"""When an attribute that is read is still not honoured. A reason ends with its cure, after a semicolon."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from pxr import Usd

from botrail_usd.cell.devices.surface_belts import body_top
from botrail_usd.cell.dynamics import EARTH_GRAVITY
from botrail_usd.cell.implied import belt_or_reason
from botrail_usd.cell.robot import Joint, PlacedRobot
from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.folding.breakables import why_it_holds
from botrail_usd.folding.build_units import fold_for_physics
from botrail_usd.folding.units import NO_UNIT, Fold
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import cell_root
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading import physics_attributes as attributes
from botrail_usd.usd.reading.dynamics import LEFTOVER_SPEED, governing_scene, physics_scenes, read_gravity
from botrail_usd.usd.reading.physics import UNBOUND
from botrail_usd.usd.reading.prim_scan import PrimScan, Traits
from botrail_usd.usd.robots.freedom import read_freedom
from botrail_usd.usd.robots.units import RobotUnits

_NO_MATTER = "remove it if it does not matter"
NOT_SIMULATED = {
    "*": f"no bake simulates that; {_NO_MATTER}",
    "physxJoint:jointFriction": "it is a coefficient, which PhysX has dropped too; state the friction efforts of "
    "PhysxJointAxisAPI instead",
    "physxArticulation:enabledSelfCollisions": "a robot does not collide with itself under physics; planned motions "
    "avoid that",
}
# A drive that needs more than this error, in radians or metres, to reach its cap is a spring rather than a servo.
_SERVO_ERROR = {"revolute": math.radians(1.0), "prismatic": 0.005}
# In N·m or N, for a drive whose cap is higher or not stated.
_AMPLE_EFFORT = 50.0
# A belt with less than this share of its upward faces in one plane has a part on which nothing is carried.
_FLAT_ENOUGH = 0.75
_GAINS = ("stiffness", "damping")
# The field of `BodyDynamics` that each attribute of a body sets.
_DYNAMICS = {
    "velocity": "start",
    "angularVelocity": "start",
    "disableGravity": "weightless",
    "linearDamping": "linear_damping",
    "angularDamping": "angular_damping",
}


class Exceptions:
    def __init__(self, stage: Usd.Stage, prim_scan: PrimScan, fold: Fold) -> None:
        self._fold = fold
        self._cell = fold.cell
        self._space = StageSpace(stage)
        self.metres = self._space.metres
        self._scene = governing_scene(physics_scenes(prim_scan), cell_root(stage).GetPath(), self._space)
        robots = fold.cell.robots.values()
        self._links = {link.path: robot for robot in robots for link in robot.model.links}
        self._robot_joints = {joint.path: (robot, joint) for robot in robots for joint in robot.model.joints}
        self._robot_joints |= {loop.joint.path: (robot, loop.joint) for robot in robots for loop in robot.model.loops}
        self._prop_joints = {joint.path: joint for joint in fold.cell.joints}
        joints = (stage.GetPrimAtPath(joint.path) for joint in fold.cell.joints if not joint.fault)
        self._jointed = {path for each in joints for end in "01" for path in schema.targets(each, f"physics:body{end}")}

    def borrowed_gravity(self) -> Iterator[Finding]:
        """Assets are often saved with the scene in which they were tried out."""
        scene = self._scene
        gravity = self._cell.gravity
        if not scene or np.allclose(gravity, EARTH_GRAVITY, atol=0.02):
            return
        if not any(scene.GetStage().HasLocalLayer(spec.layer) for spec in scene.GetPrimStack()):
            figures = ", ".join(f"{part:.3g}" for part in gravity)
            text = f"this scene came with an asset, and gives the whole cell a gravity of ({figures}) m/s²"
            yield finding_of("asset-gravity", scene.GetPath(), text)

    def why_left_out(self, prim: Usd.Prim) -> str | None:
        """For a rigid body. One with no shape is in no bake, which matters if its weight hangs on a joint."""
        path = str(prim.GetPath())
        if path in self._links or path in self._cell.tree.index_by_path or prim.GetPath() not in self._jointed:
            return None
        if (
            schema.authored(prim, "physics:kinematicEnabled")
            or schema.authored(prim, "physics:rigidBodyEnabled") is False
        ):
            return None
        return (
            "a body with no shape is left out with its mass, and a weld to it is one to the world; give it a collider"
        )

    def why_ignored(self, prim: Usd.Prim, traits: Traits, name: str, value: Any) -> str | None:
        if name == "physics:simulationOwner":
            if self._scene and self._scene.GetPath() in value:
                return None
            return f"all bodies are in one scene; {_NO_MATTER}"
        if traits.kind == "PhysicsScene":
            return self._of_scene(prim, name, value)
        if traits.kind.endswith("Joint"):
            return self._of_joint(prim, name, value)
        if "PhysicsMaterialAPI" in traits.schemas:
            return _of_material(prim, name, value)
        if name == "physics:principalAxes":
            is_turned = value.GetImaginary().GetLength() > 1e-6
            if is_turned and not np.any(schema.plain(schema.authored(prim, "physics:diagonalInertia")) or 0):
                return "the inertia and its axes come from the shapes; state physics:diagonalInertia too"
        if name.startswith(("physxSurfaceVelocity:", "physxRigidBody:")) or name.lower().endswith("velocity"):
            return self._of_body(prim, traits, name)
        return None

    @cached_property
    def _physics_fold(self) -> Fold:
        return fold_for_physics(self._fold)

    def _of_scene(self, prim: Usd.Prim, name: str, value: Any) -> str | None:
        if not name.startswith("physics:gravity"):
            return "a scene has no default material; bind a material to the colliders"
        if prim != self._scene:
            return self._of_other_scene(prim)
        if name == "physics:gravityMagnitude" and -math.inf < value < 0:
            return "a negative one means the Earth's in UsdPhysics, but lifts things in PhysX; make it positive"
        if name == "physics:gravityDirection" and value.GetLength() and abs(value.GetLength() - 1) > 1e-3:
            return "its length counts for nothing in UsdPhysics, but multiplies gravity in PhysX; make it a unit vector"
        return None

    def _of_other_scene(self, prim: Usd.Prim) -> str | None:
        """Its gravity may be in the units and axes of the asset that it is part of."""
        gravity = np.array(read_gravity(prim, self._space))
        from_stage = np.array(self._space.world_from_stage)[:3, :3]
        placed = np.array(self._space.stage_matrix(prim.GetParent()))[:3, :3]
        readings = [gravity, gravity @ np.linalg.inv(from_stage) @ placed @ from_stage]
        if any(np.allclose(reading, self._cell.gravity, atol=0.01) for reading in readings):
            return None
        source = f"that of {self._scene.GetPath()}" if self._scene else "the Earth's"
        return f"a cell has one gravity, {source}; state it on a PhysicsScene at the top, or give Physics(gravity=)"

    def _of_body(self, prim: Usd.Prim, traits: Traits, name: str) -> str | None:
        path = str(prim.GetPath())
        is_surface = name.startswith("physxSurfaceVelocity:")
        if "PhysicsRigidBodyAPI" not in traits.schemas or schema.authored(prim, "physics:rigidBodyEnabled") is False:
            if is_surface:
                return "it counts only on a rigid body, in PhysX too; make the prim a kinematic PhysicsRigidBodyAPI"
            return None
        if path in self._links:
            return self._of_link(path, name, is_surface)
        tree = self._cell.tree
        if path not in tree.index_by_path:
            return None
        index = tree.index_by_path[path]
        node = tree.nodes[index]
        if node.surface and (is_surface or (node.rigid_body == "kinematic" and name.startswith("physics:"))):
            if isinstance(reason := belt_or_reason(self._cell, index), str):
                return f"{reason}; {_NO_MATTER}"
            if (top := body_top(tree, index)) and top.share < _FLAT_ENOUGH:
                return "a kinematic bake carries only on the body's largest flat face; make each face a body"
            return None
        if node.rigid_body != "dynamic" or self._physics_fold.unit_of[index] == NO_UNIT:
            return None
        unit = self._physics_fold.units[self._physics_fold.unit_of[index]]
        if name.startswith("physics:") and node.dynamics.start.moves and unit.pool:
            return f"a source feeds its parts at rest; {_NO_MATTER}"
        key = _DYNAMICS.get(name.rpartition(":")[2])
        if unit.bolted or key is None:
            return None
        if len({getattr(tree.nodes[root].dynamics, key) for root in unit.roots}) > 1:
            return "it moves as one with other bodies, which state something else; state the same on each"
        if key == "start" and node.dynamics.start != unit.dynamics.start:
            return f"it moves as one with other bodies, and cannot spin about a centre of its own; {_NO_MATTER}"
        return None

    def _of_link(self, path: str, name: str, is_surface: bool) -> str | None:
        robot = self._links[path]
        if is_surface:
            return f"a robot's link cannot be a conveyor; {_NO_MATTER}"
        link = next(link for link in robot.model.links if link.path == path)
        if name.startswith("physics:") and link.dynamics.start.moves:
            is_free = robot.floating and robot.path not in self._cell.mounts
            if not (is_free and link.dynamics.start == robot.model.links[0].dynamics.start):
                return f"a robot starts at rest, but for a base that floats; {_NO_MATTER}"
        return None

    def _of_joint(self, prim: Usd.Prim, name: str, value: Any) -> str | None:
        path = str(prim.GetPath())
        if path in self._robot_joints:
            return self._of_robot_joint(prim, *self._robot_joints[path], name, value)
        prop = self._prop_joints.get(path)
        if prop and prop.fault:
            # A physics bake refuses it, and that has a finding of its own.
            return None
        if name in ("physics:breakForce", "physics:breakTorque"):
            reason = why_it_holds(self._fold, prop) if prop and prop.breakable else "a robot's joints never break"
            return reason and f"{reason}; {_NO_MATTER}"
        if prop and prop.freedom is None:
            return None
        if name.startswith(("physx", "state:")) and not name.endswith(":position"):
            return f"it counts only in an articulation, in PhysX too; {_NO_MATTER}"
        kind = prop and prop.freedom and prop.freedom.kind
        instance = {"revolute": "angular", "prismatic": "linear"}.get(str(kind))
        if prim.GetTypeName() != "PhysicsJoint" and attributes.instance_of(name) not in (None, instance):
            return f"the joint has no such axis; {_NO_MATTER}"
        return None

    def _of_robot_joint(self, prim: Usd.Prim, robot: PlacedRobot, joint: Joint, name: str, value: Any) -> str | None:
        if name in ("physics:breakForce", "physics:breakTorque"):
            return f"a robot's joints never break; {_NO_MATTER}"
        is_in_loop = joint.kind != "fixed" and joint.leader not in robot.model.joint_names
        if is_in_loop and name.endswith(("armature", "FrictionEffort", "FrictionCoefficient")):
            return "a joint that a loop moves has no armature or friction; state them on the joint that drives the loop"
        if is_in_loop and not joint.mimic and name.endswith((":stiffness", ":damping")) and value and not joint.spring:
            return f"another joint drives its loop, and this one adds no force; {_NO_MATTER}"
        instance = attributes.instance_of(name)
        if instance is None or joint.kind == "fixed" or name.startswith("physxMimicJoint:"):
            return None
        if instance != read_freedom(prim).instance:
            return None if prim.GetTypeName() == "PhysicsJoint" else f"the joint has no such axis; {_NO_MATTER}"
        units = RobotUnits.of(prim.GetStage().GetPrimAtPath(robot.path), self._space)
        key = name.rpartition(":")[2]
        if key == "dynamicFrictionEffort" and value > (schema.authored(prim, name.replace("dynamic", "static")) or 0):
            return "it is over the static one, so the joint has neither, in PhysX too; raise staticFrictionEffort"
        if joint.spring and name.startswith("drive:"):
            return None
        if key in ("velocity", "targetVelocity") and abs(units.value(joint.kind, value)) >= LEFTOVER_SPEED:
            return "a robot's joint stands until a program moves it; command it with seq.ramp"
        if joint not in robot.model.actuated or key not in ("stiffness", "damping", "targetPosition"):
            return None
        stiffness, damping = (schema.authored(prim, f"drive:{instance}:physics:{gain}") or 0.0 for gain in _GAINS)
        if key == "targetPosition":
            start = robot.positions[robot.model.joint_index(joint.name)]
            is_posed = bool(schema.authored(prim.GetStage().GetPrimAtPath(robot.path), "botrail:robot:jointPositions"))
            if stiffness and not is_posed and abs(units.value(joint.kind, value) - start) > _SERVO_ERROR[joint.kind]:
                return "a robot holds the pose in which it starts; set that with set_joint_positions"
            return None
        effort = units.effort(joint.kind, stiffness) / units.size(joint.kind) * _SERVO_ERROR[joint.kind]
        if (stiffness or damping) and effort < min(joint.max_effort or math.inf, _AMPLE_EFFORT):
            return "the drive is soft, and a stiff servo with its force limit takes its place; expect less sag and lag"
        return None


def why_friction_differs(material: Usd.Prim) -> str | None:
    static = schema.authored(material, "physics:staticFriction")
    if schema.authored(material, "physics:dynamicFriction") is not None or static == 0:
        return None
    taken = "the static one" if static else UNBOUND.friction
    return f"PhysX takes its default of 0, and a bake takes {taken}; state it"


def _of_material(prim: Usd.Prim, name: str, value: Any) -> str | None:
    if name == "physics:staticFriction" and schema.authored(prim, "physics:dynamicFriction") not in (None, value):
        return "a material has one friction, the dynamic one; make the two equal"
    if name.startswith("physxMaterial:compliant") and schema.authored(
        prim, "physxMaterial:compliantContactAccelerationSpring"
    ):
        return NOT_SIMULATED["*"]
    return None
