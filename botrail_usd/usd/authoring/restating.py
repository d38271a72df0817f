"""Restates an asset's UsdPhysics figures in the units of the stage that references it."""

from pxr import Gf, Sdf, Usd

from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.core.specs import Types
from botrail_usd.usd.reading.dynamics import SURFACE_VELOCITIES, VELOCITIES, has_local_velocities

# Powers of mass and of length. The scale on the reference corrects geometry and positions.
_BODY = {"mass": (1, 0), "density": (1, -3), "diagonalInertia": (1, 2)}
_SLIDING = {
    **dict.fromkeys(("lowerLimit", "upperLimit", "low", "high", "targetPosition", "targetVelocity"), (0, 1)),
    **{"stiffness": (1, 0), "damping": (1, 0), "maxForce": (1, 1)},
}
_TURNING = dict.fromkeys(("stiffness", "damping", "maxForce"), (1, 2))
_BREAKING = {"physics:breakForce": (1, 1), "physics:breakTorque": (1, 2)}
# A robot's lengths follow the scale on its root, so these take only the unit of mass.
_RESISTANCE = ("armature", "FrictionEffort", "viscousFrictionCoefficient", "newton:friction", "newton:damping")


def restate_figures(editor: Editor, prim: Usd.Prim, path: Sdf.Path, mass: float, length: float) -> None:
    """`mass` and `length` are the asset's units in the stage's; `path` is where the asset's `prim` is on the stage."""
    for attribute in prim.GetAuthoredAttributes():
        name = attribute.GetName()
        lead, is_physics, key = name.rpartition("physics:")
        slides = ":trans" in lead or ":linear:" in lead or prim.GetTypeName() == "PhysicsPrismaticJoint"
        masses, lengths = (_BODY | (_SLIDING if slides else _TURNING)).get(key, (0, 0))
        masses, lengths = _BREAKING.get(name, (masses, lengths))
        factor = mass if name.endswith(_RESISTANCE) else mass**masses * length**lengths
        if (
            (is_physics or name.endswith(_RESISTANCE))
            and factor != 1
            and (figure := schema.authored(prim, name))
            and not isinstance(figure, str)
        ):
            specs.set_attribute(editor.spec(path), name, attribute.GetTypeName(), figure * factor)


def restate_velocities(editor: Editor, prim: Usd.Prim, path: Sdf.Path, change: Gf.Matrix4d) -> None:
    """A velocity in world axes is below no transform, so it takes the `change` of units and axes itself."""
    pairs = [] if has_local_velocities(prim) else [VELOCITIES]
    if schema.authored(prim, "physxSurfaceVelocity:surfaceVelocityLocalSpace") is False:
        pairs.append(SURFACE_VELOCITIES)
    for names in pairs:
        for name, matrix in zip(names, (change, change.GetOrthonormalized(False)), strict=True):
            if (stated := schema.authored(prim, name)) and stated.GetLength():
                restated = Gf.Vec3f(matrix.TransformDir(Gf.Vec3d(stated)))
                specs.set_attribute(editor.spec(path), name, Types.Vector3f, restated)


def restate_anchor(editor: Editor, joint: Usd.Prim, path: Sdf.Path, change: Gf.Matrix4d, to: Sdf.Path | None) -> None:
    """A joint's end in the world is below no transform, so it takes `change` itself and is tied `to` a group."""
    for end in "01":
        if schema.targets(joint, f"physics:body{end}"):
            continue
        spec = editor.spec(path)
        position = Gf.Vec3d(schema.authored(joint, f"physics:localPos{end}") or Gf.Vec3d(0))
        turn = Gf.Quatd(schema.authored(joint, f"physics:localRot{end}") or Gf.Quatd(1))
        turn = change.GetOrthonormalized(False).ExtractRotationQuat() * turn
        specs.set_attribute(spec, f"physics:localPos{end}", Types.Point3f, Gf.Vec3f(change.Transform(position)))
        specs.set_attribute(spec, f"physics:localRot{end}", Types.Quatf, Gf.Quatf(turn))
        if to is not None:
            specs.set_targets(spec, f"physics:body{end}", [to])
