"""Writes a gripper as a robot of its own, whose +Z points out of the flange."""

from collections.abc import Mapping, Sequence

from pxr import Gf, Sdf

from botrail_usd.geometry.shapes import Box, Cylinder
from botrail_usd.geometry.transforms import Vector, make_pose
from botrail_usd.usd.authoring.identity import write_part
from botrail_usd.usd.authoring.obstacles import shape_as_unit_cube
from botrail_usd.usd.authoring.robots import RobotAsset
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.names import to_identifier
from botrail_usd.usd.core.specs import Types
from botrail_usd.usd.core.units import pose_matrix

_FINGER_STIFFNESS = 40_000.0
_FINGER_DAMPING = 2_000.0


class GripperLayer:
    """Every link has the gripper's axes, and positions are in those."""

    def __init__(self, name: str, description: str, category: str, figures: Mapping[str, object]) -> None:
        self._layer = Sdf.Layer.CreateAnonymous(".usda")
        self._root = Sdf.Path.absoluteRootPath.AppendChild(to_identifier(name))
        for key, value in (("metersPerUnit", 1.0), ("kilogramsPerUnit", 1.0), ("upAxis", "Z")):
            self._layer.pseudoRoot.SetInfo(key, value)
        self._layer.defaultPrim = self._root.name
        root = specs.define(self._layer, self._root, "Xform", "BotrailRobotAPI", "PhysicsArticulationRootAPI")
        write_part(root, {"category": category, "description": description}, figures)
        self._origins: dict[str, Gf.Vec3d] = {}

    def link(self, name: str, position: Vector, mass: float | None = None) -> None:
        spec = specs.define(self._layer, self._root.AppendChild(name), "Xform", "PhysicsRigidBodyAPI")
        specs.set_transform(spec, pose_matrix(make_pose(position)))
        self._origins[name] = Gf.Vec3d(*position)
        if mass is not None:
            specs.apply_schemas(spec, "PhysicsMassAPI")
            specs.set_attribute(spec, "physics:mass", Types.Float, mass)

    def solid(self, link: str, name: str, shape: Box | Cylinder, centre: Vector, color: Sequence[float]) -> None:
        path = self._root.AppendChild(link).AppendChild(name)
        spec = specs.define(self._layer, path, "Cube" if isinstance(shape, Box) else "Cylinder", "PhysicsCollisionAPI")
        matrix = Gf.Matrix4d().SetTranslate(Gf.Vec3d(*centre) - self._origins[link])
        if isinstance(shape, Box):
            shape_as_unit_cube(spec)
            matrix = Gf.Matrix4d().SetScale(Gf.Vec3d(*shape.size)) * matrix
        else:
            half = (shape.radius, shape.radius, shape.length / 2)
            specs.set_attribute(spec, "radius", Types.Double, shape.radius)
            specs.set_attribute(spec, "height", Types.Double, shape.length)
            specs.set_extent(spec, [-side for side in half], half)
        specs.set_transform(spec, matrix)
        specs.set_color(spec, color)

    def tool_point(self, palm: str, height: float) -> None:
        self.link("tcp", (0.0, 0.0, height))
        self._joint("tcp_mount", "PhysicsFixedJoint", palm, "tcp")
        specs.set_ours(self._layer.GetPrimAtPath(self._root), "robot", toolLink=[self._root.AppendChild("tcp")])

    def cup(self, name: str, **settings: float | None) -> None:
        """At the tool point."""
        path = self._root.AppendChild("tcp").AppendChild(to_identifier(name))
        specs.set_ours(specs.define(self._layer, path, "Xform", "BotrailSuctionGripperAPI"), "suction", **settings)

    def fingers(
        self,
        palm: str,
        links: tuple[str, str],
        travel: tuple[float, float],
        speed: float,
        force: float,
        friction: float,
    ) -> None:
        """The links slide along +Y and -Y, and stand at the end of their `travel`, counted from the middle."""
        material = specs.define(self._layer, self._root.AppendChild("pads"), "Material", "PhysicsMaterialAPI")
        for kind in ("static", "dynamic"):
            specs.set_attribute(material, f"physics:{kind}Friction", Types.Float, friction)
        joints = []
        for name, link in zip(("finger", "finger_mirror"), links, strict=True):
            joint = self._joint(name, "PhysicsPrismaticJoint", palm, link, "PhysicsDriveAPI:linear", "PhysxJointAPI")
            specs.set_attribute(joint, "physics:localPos0", Types.Point3f, Gf.Vec3f(0, 0, self._origins[link][2]))
            specs.set_attribute(joint, "physics:axis", Types.Token, "Y", uniform=True)
            figures = {
                "physics:lowerLimit": travel[0],
                "physics:upperLimit": travel[1],
                "physxJoint:maxJointVelocity": speed,
            }
            for key, value in (figures | {"drive:linear:physics:maxForce": force}).items():
                specs.set_attribute(joint, key, Types.Float, value)
            body = self._layer.GetPrimAtPath(self._root.AppendChild(link))
            specs.apply_schemas(body, "MaterialBindingAPI")
            specs.set_targets(body, "material:binding:physics", [material.path])
            joints.append(joint)
        leader, mirror = joints
        for key, value in (
            ("stiffness", _FINGER_STIFFNESS),
            ("damping", _FINGER_DAMPING),
            ("targetPosition", travel[1]),
        ):
            specs.set_attribute(leader, f"drive:linear:physics:{key}", Types.Float, value)
        for side in "01":
            specs.set_attribute(mirror, f"physics:localRot{side}", Types.Quatf, Gf.Quatf(0, 0, 0, 1))
        specs.apply_schemas(mirror, "PhysxMimicJointAPI:rotX")
        specs.set_targets(mirror, "physxMimicJoint:rotX:referenceJoint", [leader.path])
        specs.set_attribute(mirror, "physxMimicJoint:rotX:gearing", Types.Float, -1.0)
        root = self._layer.GetPrimAtPath(self._root)
        specs.apply_schemas(root, "BotrailGripperDriveAPI")
        specs.set_ours(root, "gripper", joints=[leader.path], maxForce=force)
        specs.set_ours(root, "robot", jointPositions=[travel[1]])

    def asset(self) -> RobotAsset:
        return RobotAsset.of_layer(self._layer)

    def _joint(self, name: str, kind: str, parent: str, child: str, *schemas: str) -> Sdf.PrimSpec:
        joint = specs.define(self._layer, self._root.AppendChild(name), kind, *schemas)
        specs.set_targets(joint, "physics:body0", [self._root.AppendChild(parent)])
        specs.set_targets(joint, "physics:body1", [self._root.AppendChild(child)])
        specs.set_attribute(
            joint, "physics:localPos0", Types.Point3f, Gf.Vec3f(self._origins[child] - self._origins[parent])
        )
        return joint
