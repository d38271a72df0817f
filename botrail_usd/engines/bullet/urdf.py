"""Loads bodies through generated URDF, the one way into PyBullet that takes any number of colliders."""

import math
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

import numpy as np

from botrail_usd.engines.bullet.client import BASE, SLOP, Client
from botrail_usd.engines.bullet.round_contacts import contact_colliders
from botrail_usd.geometry.mass import principal_axes
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Hull, Inertial, Mesh, Shape, Sphere
from botrail_usd.geometry.transforms import IDENTITY, Pose, compose, rotation_matrix


class UrdfLoader:
    """Writes its files into `folder`, which may go once the world is loaded.

    `rigid_links` has the texts that have been made for single bodies, by all that each was made from.
    """

    def __init__(self, client: Client, folder: Path) -> None:
        self._client = client
        self._folder = folder
        self._models: dict[str, str] = {}
        self.rigid_links: dict[Hashable, str] = {}
        self._meshes: dict[Hull | Mesh, str] = {}
        # By a link's text: its name, mass and moments, where one moment is about the sum of the other two or more.
        self._lopsided: dict[str, tuple[str, float, list[float]]] = {}

    def link(self, name: str, inertial: Inertial, colliders: Iterable[Collider] = (), frame: Pose = IDENTITY) -> str:
        """A link whose mass and colliders are given in `frame`."""
        (xx, yy, zz), centre = principal_axes(inertial)
        lines = [
            f'<link name="{name}">\n<inertial>\n{_origin(compose(frame, centre))}\n<mass value="{inertial.mass}"/>',
            f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/>\n</inertial>',
        ]
        for collider in (each for whole in colliders for each in (whole, *contact_colliders(whole))):
            concave = ' concave="yes"' if isinstance(collider.shape, Mesh) else ""
            lines.append(f"<collision{concave}>\n{_origin(compose(frame, collider.pose))}")
            lines.append(f"<geometry>\n{self._geometry(collider.shape)}\n</geometry>\n</collision>")
        element = "\n".join([*lines, "</link>"])
        if 2 * max(xx, yy, zz) > 0.999 * (xx + yy + zz):
            self._lopsided[element] = name, inertial.mass, [xx, yy, zz]
        return element

    def load(self, elements: Sequence[str], pose: Pose, *, self_collision: bool = False, **options: bool) -> int:
        client, text = self._client, "\n".join(['<robot name="body">', *elements, "</robot>"])
        if text not in self._models:
            self._models[text] = str(self._folder / f"{len(self._models)}.urdf")
            Path(self._models[text]).write_text(text)
        flags = client.URDF_USE_INERTIA_FROM_FILE | client.URDF_USE_IMPLICIT_CYLINDER | client.URDF_IGNORE_VISUAL_SHAPES
        # Without these a hull gains one contact point a step, and rocks or slips until it has enough.
        flags |= client.URDF_INITIALIZE_SAT_FEATURES
        if self_collision:
            flags |= client.URDF_USE_SELF_COLLISION | client.URDF_USE_SELF_COLLISION_INCLUDE_PARENT
        uid: int = client.loadURDF(self._models[text], pose[:3].tolist(), pose[3:].tolist(), flags=flags, **options)
        if not options.get("useMaximalCoordinates"):
            self._restore_inertias(uid, elements)
        return uid

    def _restore_inertias(self, uid: int, elements: Sequence[str]) -> None:
        """Bullet's loader sets an inertia that no solid could have to zero."""
        client = self._client
        for name, mass, moments in (self._lopsided[element] for element in elements if element in self._lopsided):
            links = {client.getJointInfo(uid, link)[12].decode(): link for link in range(client.getNumJoints(uid))}
            link = links.get(name, BASE)
            # A fixed base has no mass.
            if client.getDynamicsInfo(uid, link)[0]:
                client.changeDynamics(uid, link, mass=mass, localInertiaDiagonal=moments)

    def _geometry(self, shape: Shape) -> str:
        """Primitives grow by the overlap that contacts keep, or two that just touch would first drop for a step."""
        match shape:
            case Box():
                return f'<box size="{_numbers(side + SLOP for side in shape.size)}"/>'
            case Sphere():
                return f'<sphere radius="{shape.radius + SLOP / 2}"/>'
            case Cylinder():
                return f'<cylinder radius="{shape.radius + SLOP / 2}" length="{shape.length + SLOP}"/>'
            case Capsule():
                return f'<capsule radius="{shape.radius + SLOP / 2}" length="{shape.length}"/>'
        if shape not in self._meshes:
            self._meshes[shape] = f"{len(self._meshes)}.stl"
            (self._folder / self._meshes[shape]).write_bytes(_stl(shape))
        return f'<mesh filename="{self._meshes[shape]}"/>'


def joint_element(
    kind: str, parent: str, child: str, origin: Pose, axis: Iterable[float], limits: tuple[float, float]
) -> str:
    """The joint that carries `child`, under the same name."""
    return (
        f'<joint name="{child}" type="{kind}">\n<parent link="{parent}"/>\n<child link="{child}"/>\n{_origin(origin)}\n'
        f'<axis xyz="{_numbers(axis)}"/>\n<limit lower="{limits[0]}" upper="{limits[1]}" effort="0" velocity="0"/>\n'
        "</joint>"
    )


def _numbers(values: Iterable[float]) -> str:
    # Rounding lets bodies that differ only by float noise share a file.
    return " ".join(str(round(float(value), 12) + 0.0) for value in values)


def _origin(pose: Pose) -> str:
    (a, b, c), (d, e, f), (g, _, _) = rotation_matrix(pose).tolist()
    yaw = math.atan2(d, a)
    # Roll is taken after undoing the yaw, which stays exact when the pitch is a right angle.
    sine, cosine = math.sin(yaw), math.cos(yaw)
    angles = math.atan2(sine * c - cosine * f, cosine * e - sine * b), math.atan2(-g, math.hypot(a, d)), yaw
    return f'<origin xyz="{_numbers(pose[:3])}" rpy="{_numbers(angles)}"/>'


def _stl(shape: Hull | Mesh) -> bytes:
    triangles = np.zeros(len(shape.faces), dtype=[("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    triangles["corners"] = shape.vertices[shape.faces]
    return bytes(80) + len(triangles).to_bytes(4, "little") + triangles.tobytes()
