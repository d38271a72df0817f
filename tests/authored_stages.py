"""Stages of plain UsdPhysics, and what PhysX makes of them with no help from the toolkit."""

from contextlib import closing

import numpy as np
import pytest
from pxr import Usd

import botrail_usd as bt
from botrail_usd.engines.registry import installed_engines

# That of a bake with four substeps.
STEP = 0.0025
HEAD = 'metersPerUnit = 1\n upAxis = "Z"'


def listed(*schemas):
    return "prepend apiSchemas = [" + ", ".join(f'"{name}"' for name in schemas) + "]"


def placed(position, turn=(0, 0, 0), scale=(1, 1, 1)):
    return f"""double3 xformOp:translate = {position}
        double3 xformOp:rotateXYZ = {turn}
        double3 xformOp:scale = {scale}
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ", "xformOp:scale"]"""


def cube(name="shape", size=(0.1, 0.1, 0.1), at=(0, 0, 0), api=(), more="", turn=(0, 0, 0)):
    return f"""def Cube "{name}" ({listed("PhysicsCollisionAPI", *api)}) {{
        double size = 1
        {placed(at, turn, size)}
        {more}
    }}"""


def body(name, at, shapes=None, api=(), more="", turn=(0, 0, 0), scale=(1, 1, 1), mass=1):
    return f"""def Xform "{name}" ({listed("PhysicsRigidBodyAPI", "PhysicsMassAPI", *api)}) {{
        {f"float physics:mass = {mass}" if mass else ""}
        {placed(at, turn, scale)}
        {more}
        {cube() if shapes is None else shapes}
    }}"""


def belt(name, at, shapes, linear=(0, 0, 0), angular=(0, 0, 0), more="", **options):
    surface = f"""bool physics:kinematicEnabled = 1
        vector3f physxSurfaceVelocity:surfaceVelocity = {linear}
        vector3f physxSurfaceVelocity:surfaceAngularVelocity = {angular}
        {more}"""
    return body(name, at, shapes, ["PhysxSurfaceVelocityAPI"], surface, **options)


def joint(name, kind, first, second, at0=(0, 0, 0), at1=(0, 0, 0), api=(), more=""):
    return f"""def Physics{kind}Joint "{name}" ({listed(*api) if api else ""}) {{
        {f"rel physics:body0 = </World/{first}>" if first else ""}
        rel physics:body1 = </World/{second}>
        point3f physics:localPos0 = {at0}
        point3f physics:localPos1 = {at1}
        {more}
    }}"""


def material(name, friction, more=""):
    return f"""def Material "{name}" ({listed("PhysicsMaterialAPI", "PhysxMaterialAPI")}) {{
        float physics:staticFriction = {friction}
        float physics:dynamicFriction = {friction}
        {more}
    }}"""


def bound(name):
    return {"api": ["MaterialBindingAPI"], "more": f"rel material:binding:physics = </World/{name}>"}


def group(name, *prims, api=(), more=""):
    inside = "\n".join((more, *prims))
    return f'def Xform "{name}" ({listed(*api) if api else ""}) {{\n{inside}\n}}'


def layer(*prims, head=HEAD):
    return f'#usda 1.0\n(\n defaultPrim = "World"\n {head}\n)\n{group("World", *prims)}\n'


def opened(folder, *prims, head=HEAD, name="cell.usda"):
    (folder / name).write_text(layer(*prims, head=head))
    return bt.Scene.open(folder / name)


def untouched(text):
    """PhysX with the text of a stage loaded."""
    if "physx" not in installed_engines():
        pytest.skip("the reference is PhysX, which is not installed")
    from botrail_usd.engines.physx.driver import OvphysxDriver

    return closing(OvphysxDriver(text))


def physx_pose(stage, path, seconds):
    """Where PhysX has a body after that long, in the stage's own units. `stage` is a file."""
    with untouched(Usd.Stage.Open(str(stage)).ExportToString()) as physx:
        poses = physx.table("RIGID_BODY_POSE", [path])
        for _ in range(round(seconds / STEP)):
            physx.step(STEP)
        return np.array(poses.read()[0], dtype=float)


def ignored(scene):
    return [finding for finding in scene.check().findings if finding.code == "ignored-physics"]
