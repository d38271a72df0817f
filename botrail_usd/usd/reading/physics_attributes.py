"""What the toolkit makes of each UsdPhysics and PhysX attribute. Whatever is in no table here is reported.

In a name, `*` stands for the instance of a multiple-apply schema, or for the rest of the name.
"""

import math
import re
from fnmatch import fnmatchcase
from functools import cache

# They tune a solver, cook a collider or ask for a report. `docs/authored-physics.md` lists them.
HARMLESS = (
    "physics:JointEquivalentInertia",
    "physxArticulation:sleepThreshold",
    "physxArticulation:solver*",
    "physxArticulation:stabilizationThreshold",
    "physxCollision:contactOffset",
    "physxContactReport:*",
    "physxConvexDecompositionCollision:*",
    "physxConvexHullCollision:*",
    "physxCookedData:*",
    "physxRigidBody:cfmScale",
    "physxRigidBody:contactSlopCoefficient",
    "physxRigidBody:enableCCD",
    "physxRigidBody:enableSpeculativeCCD",
    "physxRigidBody:maxDepenetrationVelocity",
    "physxRigidBody:retainAccelerations",
    "physxRigidBody:sleepThreshold",
    "physxRigidBody:solver*",
    "physxRigidBody:stabilizationThreshold",
    "physxSDFMeshCollision:*",
    "physxScene:bounceThreshold",
    "physxScene:broadphaseType",
    "physxScene:collisionSystem",
    "physxScene:disableSleeping",
    "physxScene:enable*",
    "physxScene:envIdInBoundsBitCount",
    "physxScene:friction*",
    "physxScene:gpu*",
    "physxScene:max*",
    "physxScene:min*",
    "physxScene:report*",
    "physxScene:solve*",
    "physxScene:timeStepsPerSecond",
    "physxScene:updateType",
    "physxSphereFillCollision:*",
    "physxTriangleMeshCollision:*",
    "physxTriangleMeshSimplificationCollision:*",
    "physxTrigger:triggeredCollisions",
    "physxMaterial:improvePatchFriction",
    "physxMimicJoint:*:referenceJointAxis",
    "physxLimit:*:contactDistance",
)

# The value at which an attribute asks for nothing that a bake lacks. For one that is not listed, it is zero or false.
# None means that no value does.
NEUTRAL: dict[str, object] = {
    "drive:*:physics:stiffness": None,
    "drive:*:physics:targetPosition": None,
    "drive:*:physics:type": "force",
    "physics:collisionEnabled": None,
    "physics:gravityDirection": None,
    "physics:gravityMagnitude": None,
    "physics:rigidBodyEnabled": True,
    "physics:staticFriction": None,
    "physxArticulation:articulationEnabled": True,
    "physxCollision:restOffset": -math.inf,
    "physxForce:forceEnabled": True,
    "physxForce:mode": "acceleration",
    "physxMaterial:dampingCombineMode": "average",
    "physxMaterial:frictionCombineMode": "average",
    "physxMaterial:restitutionCombineMode": "average",
    "physxRigidBody:enableGyroscopicForces": True,
    "physxRigidBody:solveContact": True,
    "physxSurfaceVelocity:surfaceVelocityEnabled": True,
    "physxSurfaceVelocity:surfaceVelocityLocalSpace": True,
}

# A limit asks for nothing from this value up. The speeds are in m/s and in degrees a second.
NO_LIMIT_FROM = {
    "drive:*:physics:maxForce": 1e30,
    "physics:breakForce": 1e30,
    "physics:breakTorque": 1e30,
    "physxDrivePerformanceEnvelope:*:maxActuatorVelocity": 1e6,
    "physxJoint:maxJointVelocity": 1e6,
    "physxJointAxis:*:maxJointVelocity": 1e6,
    "physxRigidBody:maxAngularVelocity": 5729.0,
    "physxRigidBody:maxContactImpulse": 1e30,
    "physxRigidBody:maxLinearVelocity": 100.0,
}

_MASS = ("mass", "density", "centerOfMass", "diagonalInertia", "principalAxes")
_BODY = ("rigidBodyEnabled", "kinematicEnabled", "velocity", "angularVelocity")
_MATERIAL = ("dynamicFriction", "staticFriction", "restitution", "density")
_JOINT = ("body0", "body1", "localPos0", "localPos1", "localRot0", "localRot1", "axis", "lowerLimit", "upperLimit")
_JOINT_SWITCHES = ("jointEnabled", "collisionEnabled", "excludeFromArticulation", "breakForce", "breakTorque")
_DRIVE = ("type", "stiffness", "damping", "maxForce", "targetPosition", "targetVelocity")
_AXIS = ("armature", "staticFrictionEffort", "dynamicFrictionEffort", "viscousFrictionCoefficient", "maxJointVelocity")
_SURFACE = ("surfaceVelocity", "surfaceAngularVelocity", "surfaceVelocityEnabled", "surfaceVelocityLocalSpace")
_COMPLIANCE = ("compliantContactStiffness", "compliantContactDamping")

JOINT = "a joint"
ANY_PRIM = "any prim"

# What is read, by the applied schema or the type that a prim must have for that.
READ: dict[str, tuple[str, ...]] = {
    ANY_PRIM: ("physics:approximation", "physics:simulationOwner"),
    JOINT: (
        *(f"physics:{name}" for name in (*_JOINT, *_JOINT_SWITCHES, "coneAngle0Limit", "coneAngle1Limit")),
        *(f"physxMimicJoint:*:{name}" for name in ("referenceJoint", "gearing", "offset")),
        "physxJoint:armature",
        "physxJoint:maxJointVelocity",
        "physxDrivePerformanceEnvelope:*:maxActuatorVelocity",
        "state:*:physics:position",
        "state:*:physics:velocity",
    ),
    "PhysicsCollisionAPI": ("physics:collisionEnabled",),
    "PhysicsCollisionGroup": ("physics:filteredGroups", "physics:invertFilteredGroups", "physics:mergeGroup"),
    "PhysicsDriveAPI": tuple(f"drive:*:physics:{name}" for name in _DRIVE),
    "PhysicsFilteredPairsAPI": ("physics:filteredPairs",),
    "PhysicsLimitAPI": ("limit:*:physics:low", "limit:*:physics:high"),
    "PhysicsMassAPI": tuple(f"physics:{name}" for name in _MASS),
    "PhysicsMaterialAPI": tuple(f"physics:{name}" for name in _MATERIAL),
    "PhysicsRigidBodyAPI": tuple(f"physics:{name}" for name in _BODY),
    "PhysicsScene": ("physics:gravityDirection", "physics:gravityMagnitude"),
    "PhysxJointAxisAPI": tuple(f"physxJointAxis:*:{name}" for name in _AXIS),
    "PhysxMaterialAPI": tuple(f"physxMaterial:{name}" for name in (*_COMPLIANCE, "frictionCombineMode")),
    "PhysxRigidBodyAPI": tuple(
        f"physxRigidBody:{name}" for name in ("linearDamping", "angularDamping", "disableGravity")
    ),
    "PhysxSurfaceVelocityAPI": tuple(f"physxSurfaceVelocity:{name}" for name in _SURFACE),
}

# These change nothing by being applied, so their attributes alone are judged. Any other PhysX schema is reported.
INERT_SCHEMAS = re.compile(
    r"Physx(Articulation|Collision|ContactReport|CookedData|DrivePerformanceEnvelope|Force|Joint|JointAxis|Limit"
    r"|Material|MimicJoint|RigidBody|Scene|SurfaceVelocity|TriggerState|PhysicsDistanceJoint"
    r"|(ConvexHull|ConvexDecomposition|SDFMesh|SphereFill|TriangleMesh|TriangleMeshSimplification)Collision)API"
)


def is_physics(name: str) -> bool:
    if ":physics:" in name and name.startswith(("drive:", "limit:", "state:")):
        return True
    return name.startswith(("physics:", "physx", "omniphysics:"))


@cache
def general_name(name: str) -> str:
    """`drive:angular:physics:damping` gives `drive:*:physics:damping`."""
    family, *rest = name.split(":")
    return ":".join((family, "*", *rest[1:])) if len(rest) > 1 and family != "physics" else name


def instance_of(name: str) -> str | None:
    return None if general_name(name) == name else name.split(":")[1]


@cache
def is_harmless(name: str) -> bool:
    """Case does not count: `broadPhaseType` is a common spelling, and as harmless."""
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in HARMLESS)


@cache
def readers_of(name: str) -> tuple[str, ...]:
    """The keys of `READ` that have the attribute."""
    return tuple(owner for owner, names in READ.items() if general_name(name) in names)
