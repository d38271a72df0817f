"""Each attribute of the physics schemas is honoured, reported, or on the manual's list of harmless ones."""

import re
from fnmatch import fnmatchcase
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from authored_stages import belt, body, bound, cube, group, ignored, joint, layer, listed, material, opened, physx_pose
from linkages import on_physx
from pxr import Gf, Plug, Sdf

import botrail_usd as bt
from botrail_usd.geometry.transforms import transform_points
from botrail_usd.usd.core.specs import apply_schemas
from botrail_usd.usd.reading.physics_attributes import HARMLESS

MANUAL = (Path(__file__).parents[2] / "docs" / "authored-physics.md").read_text()
LISTED = re.findall(r"`([^`]+:[^`]+)`", MANUAL.partition("## Harmless")[2].partition("\n## ")[0])
SECONDS = 0.5
# In metres, for the body's origin and for points 0.2 m along its axes.
TOLERANCE = 0.02

# These are no bodies, colliders, joints, materials or scenes. Applying one is reported; see `test_findings.py`.
OTHER_KINDS = re.compile("Vehicle|Particle|Deformable|Camera|PBD|Character|Instancer|Tendon|Gear|Rack|Distance")


def schema_attributes():
    files = [Path(Plug.Registry().GetPluginWithName("usdPhysics").resourcePath) / "generatedSchema.usda"]
    for package in metadata.distributions(name="physx-usd-schemas"):
        files.append(package.locate_file("physx_usd_schemas/PhysxSchema/resources/generatedSchema.usda"))
    found = {}
    for file in files:
        schemas = Sdf.Layer.OpenAsAnonymous(str(file))
        for schema in (each for each in schemas.rootPrims if not OTHER_KINDS.search(each.name)):
            for spec in schema.properties:
                is_inherited = (
                    schema.name.endswith("Joint") and spec.name in schemas.rootPrims["PhysicsJoint"].properties
                )
                if "phys" in spec.name and (schema.name == "PhysicsJoint" or not is_inherited):
                    is_attribute = isinstance(spec, Sdf.AttributeSpec)
                    described = (spec.typeName, spec.default, list(spec.allowedTokens)) if is_attribute else None
                    found[f"{schema.name}.{spec.name.replace('__INSTANCE_NAME__', '*')}"] = described
    return found


ATTRIBUTES = schema_attributes()

SCENE = 'def PhysicsScene "scene" {\n}'
FLOOR = cube("floor", (6, 6, 0.1), (0, 0, -0.1), **bound("m"))
MATERIAL = material("m", 0.1)
THROWN = "vector3f physics:velocity = (1, 0, 0)\n vector3f physics:angularVelocity = (0, 0, 120)"
FINS = cube(size=(0.4, 0.1, 0.1))
ROOT = ["PhysicsArticulationRootAPI", "PhysxArticulationAPI"]
# With an armature of its own and no drive, a joint gets no default.
BARE = {"api": ["PhysxJointAxisAPI:angular"], "more": "float physxJointAxis:angular:armature = 0\n"}
ABOUT_Y = 'uniform token physics:axis = "Y"\n'
SPRUNG = "float drive:angular:physics:stiffness = 0.05\n float drive:angular:physics:damping = 0.02"


def bar(mass=1, **shape):
    """Outside an articulation, PhysX needs a long body and all its iterations to get a joint right."""
    exact = "int physxRigidBody:solverPositionIterationCount = 255"
    return body("b", (0.5, 0, 0), cube(size=(1.0, 0.04, 0.04), **shape), ["PhysxRigidBodyAPI"], exact, mass=mass)


def hinge(kind="Revolute", first=None, second="b", api=(), more=""):
    return joint("j", kind, first, second, (0, 0, 0), (-0.5, 0, 0), api, more)


def ball(radius, api=(), more=""):
    return f'def Sphere "shape" ({listed("PhysicsCollisionAPI", *api)}) {{\n double radius = {radius}\n {more}\n}}'


def d6(free="rotY"):
    locked = [axis for axis in ("transX", "transY", "transZ", "rotX", "rotY", "rotZ") if axis != free]
    limits = "\n".join(f"float limit:{a}:physics:low = 1\n float limit:{a}:physics:high = -1" for a in locked)
    wide = f"\n float limit:{free}:physics:low = -170\n float limit:{free}:physics:high = 170"
    return hinge("", api=[f"PhysicsLimitAPI:{axis}" for axis in (*locked, free)], more=limits + wide)


def arm(*more, limits=""):
    return group(
        "r",
        body("base", (0, 0, 0), cube(size=(0.05, 0.05, 0.05))),
        body("b", (0.5, 0, 0)),
        joint("anchor", "Fixed", None, "r/base"),
        hinge("Revolute", "r/base", "r/b", BARE["api"], BARE["more"] + ABOUT_Y + limits),
        *more,
        api=ROOT,
        more="bool physxArticulation:enabledSelfCollisions = 0",
    )


def geared():
    wide = "float physics:lowerLimit = -170\n float physics:upperLimit = 170\n"
    mimic = "rel physxMimicJoint:rotX:referenceJoint = </World/r/k>\n"
    twin = joint("k", "Revolute", "r/base", "r/c", (0, 1, 0), (-0.3, 0, 0), BARE["api"], BARE["more"] + ABOUT_Y + wide)
    text = arm(body("c", (0.3, 1, 0), mass=2), twin, limits=wide + mimic)
    return text.replace(listed(*BARE["api"]), listed(*BARE["api"], "PhysxMimicJointAPI:rotX"), 1)


def collision_groups(filtered=""):
    def named(name, member, more=""):
        return f'def PhysicsCollisionGroup "{name}" {{\n rel collection:colliders:includes = [{member}]\n {more}\n}}'

    merged = 'string physics:mergeGroup = "parts"\n rel physics:filteredGroups = </World/floors>'
    return [named("g", "</World/b/shape>", filtered), named("floors", "</World/floor>"), named("h", "", merged)]


WEDGE = f"""def Mesh "floor" ({listed("PhysicsCollisionAPI", "PhysicsMeshCollisionAPI")}) {{
    point3f[] points = [(-1, -1, 0), (-1, 1, 0), (0, -1, -0.6), (0, 1, -0.6), (1, -1, 0), (1, 1, 0), (0, 0, -1)]
    int[] faceVertexCounts = [4, 4, 3]
    int[] faceVertexIndices = [0, 2, 3, 1, 2, 4, 5, 3, 2, 6, 3]
}}"""

RIGS = {
    "thrown": [SCENE, body("b", (0, 0, 0), FINS, more=THROWN)],
    "sliding": [
        SCENE,
        MATERIAL,
        FLOOR,
        body("b", (0, 0, 0), cube(**bound("m")), more="vector3f physics:velocity = (1, 0, 0)"),
    ],
    "resting": [FLOOR, MATERIAL, body("b", (0, 0, 0)), *collision_groups()],
    "filtered": [
        FLOOR,
        MATERIAL,
        body("b", (0, 0, 0)),
        *collision_groups("rel physics:filteredGroups = </World/floors>"),
    ],
    "dropped": [FLOOR, MATERIAL, body("b", (0, 0, 0.3), ball(0.05, **bound("m")))],
    "valley": [WEDGE, body("b", (0, 0, 0.06))],
    "belt": [belt("belt", (0, 0, -0.1), cube(size=(3, 3, 0.1)), (0.3, 0, 0), turn=(0, 0, 90)), body("b", (0.5, 0, 0))],
    "hinged": [bar(), body("c", (0, 2, 0), mass=0.1), hinge(more=ABOUT_Y)],
    "sprung": [
        MATERIAL,
        bar(mass=0, **bound("m")),
        hinge(api=["PhysicsDriveAPI:angular"], more=ABOUT_Y + SPRUNG),
    ],
    "spun": [body("b", (0.5, 0, 0), more="float3 physics:diagonalInertia = (0.3, 0.01, 0.3)"), hinge(more=ABOUT_Y)],
    "slide": [body("b", (0.5, 0, 0)), hinge("Prismatic", more='uniform token physics:axis = "Z"')],
    "ball": [body("b", (0.5, 0, 0)), hinge("Spherical")],
    "d6": [bar(), d6()],
    "welded": [bar(), body("c", (0, 0, 0), cube(size=(0.05, 0.2, 0.05), at=(-0.05, 0, 0))), hinge("Fixed")],
    "stacked": [
        FLOOR,
        MATERIAL,
        body("c", (0, 0, 0), cube(size=(0.5, 0.5, 0.1)), more="bool physics:kinematicEnabled = 1"),
        body("b", (0, 0, 0.3)),
        joint("j", "Prismatic", "c", "b", (0, 0, 0.3), more='uniform token physics:axis = "Z"'),
    ],
    "piled": [body("c", (0, 0, 0)), body("b", (0, 0, 0.1))],
    "arm": [arm()],
    "geared": [geared()],
}
LIFTED = Gf.Quatf(0.70710677, 0.70710677, 0, 0)

# The rig, the prim and the value. Several attributes are given together where one alone would be at odds.
HONOURED = {
    "PhysicsScene.physics:gravityDirection": ("thrown", "scene", Gf.Vec3f(0, 0.6, -0.8)),
    "PhysicsScene.physics:gravityMagnitude": ("thrown", "scene", 1.62),
    "PhysicsRigidBodyAPI.physics:angularVelocity": ("thrown", "b", Gf.Vec3f(0, 200, 0)),
    "PhysicsRigidBodyAPI.physics:velocity": ("thrown", "b", Gf.Vec3f(0, 1, 2)),
    "PhysicsRigidBodyAPI.physics:kinematicEnabled": ("dropped", "b", True),
    "PhysicsRigidBodyAPI.physics:rigidBodyEnabled": ("piled", "c", False),
    "PhysicsMassAPI.physics:mass": ("sprung", "b", 0.1),
    "PhysicsMassAPI.physics:density": ("sprung", "b", 100.0),
    "PhysicsMassAPI.physics:centerOfMass": ("hinged", "b", Gf.Vec3f(-0.3, 0, 0)),
    "PhysicsMassAPI.physics:diagonalInertia": ("hinged", "b", Gf.Vec3f(0.3)),
    "PhysicsMassAPI.physics:principalAxes": ("spun", "b", LIFTED),
    "PhysicsCollisionAPI.physics:collisionEnabled": ("resting", "floor", False),
    "PhysicsMeshCollisionAPI.physics:approximation": ("valley", "floor", "convexHull"),
    "PhysicsMaterialAPI.physics:density": ("sprung", "m", 100.0),
    "PhysicsMaterialAPI.physics:dynamicFriction": ("sliding", "m", 0.4, {"physics:staticFriction": 0.4}),
    "PhysicsMaterialAPI.physics:restitution": ("dropped", "m", 0.6),
    "PhysicsCollisionGroup.physics:filteredGroups": ("resting", "g", ["floors"]),
    "PhysicsFilteredPairsAPI.physics:filteredPairs": ("resting", "b", ["floor"]),
    "PhysicsJoint.physics:body0": ("welded", "j", ["c"]),
    "PhysicsJoint.physics:body1": ("welded", "j", ["c"], {"physics:localPos1": Gf.Vec3f()}),
    "PhysicsJoint.physics:breakForce": ("welded", "j", 9.0),
    "PhysicsJoint.physics:breakTorque": ("welded", "j", 4.5),
    "PhysicsJoint.physics:collisionEnabled": ("stacked", "j", True),
    "PhysicsJoint.physics:jointEnabled": ("hinged", "j", False),
    "PhysicsJoint.physics:localPos0": ("hinged", "j", Gf.Vec3f(1, 0, 0), {"physics:localPos1": Gf.Vec3f(0.5, 0, 0)}),
    "PhysicsJoint.physics:localPos1": ("hinged", "j", Gf.Vec3f(-1, 0, 0), {"physics:localPos0": Gf.Vec3f(-0.5, 0, 0)}),
    "PhysicsJoint.physics:localRot0": ("hinged", "j", LIFTED, {"physics:localRot1": LIFTED}),
    "PhysicsJoint.physics:localRot1": ("slide", "j", LIFTED, {"physics:localRot0": LIFTED}),
    "PhysicsRevoluteJoint.physics:axis": ("hinged", "j", "Z"),
    "PhysicsRevoluteJoint.physics:lowerLimit": ("hinged", "j", -10.0, {"physics:upperLimit": 10.0}),
    "PhysicsRevoluteJoint.physics:upperLimit": ("arm", "r/j", 20.0, {"physics:lowerLimit": -20.0}),
    "PhysicsPrismaticJoint.physics:axis": ("slide", "j", "X"),
    "PhysicsPrismaticJoint.physics:lowerLimit": ("slide", "j", -0.2, {"physics:upperLimit": 1.0}),
    "PhysicsPrismaticJoint.physics:upperLimit": ("slide", "j", 0.0, {"physics:lowerLimit": 0.0}),
    "PhysicsLimitAPI.limit:*:physics:high": ("d6", "j", 20.0),
    "PhysicsLimitAPI.limit:*:physics:low": ("d6", "j", 171.0),
    "PhysicsDriveAPI.drive:*:physics:damping": ("sprung", "j", 0.3),
    "PhysicsDriveAPI.drive:*:physics:maxForce": ("sprung", "j", 1.0),
    "PhysicsDriveAPI.drive:*:physics:stiffness": ("sprung", "j", 0.5),
    "PhysicsDriveAPI.drive:*:physics:targetPosition": ("sprung", "j", -30.0),
    "PhysicsDriveAPI.drive:*:physics:targetVelocity": ("sprung", "j", -150.0),
    "PhysicsJointStateAPI.state:*:physics:position": ("arm", "r/j", -60.0),
    "PhysxRigidBodyAPI.physxRigidBody:angularDamping": ("thrown", "b", 6.0),
    "PhysxRigidBodyAPI.physxRigidBody:linearDamping": ("arm", "r/b", 5.0),
    "PhysxRigidBodyAPI.physxRigidBody:disableGravity": ("arm", "r/b", True),
    "PhysxSurfaceVelocityAPI.physxSurfaceVelocity:surfaceAngularVelocity": ("belt", "belt", Gf.Vec3f(0, 0, 40)),
    "PhysxSurfaceVelocityAPI.physxSurfaceVelocity:surfaceVelocity": ("belt", "belt", Gf.Vec3f(0, 0.4, 0)),
    "PhysxSurfaceVelocityAPI.physxSurfaceVelocity:surfaceVelocityEnabled": ("belt", "belt", False),
    "PhysxSurfaceVelocityAPI.physxSurfaceVelocity:surfaceVelocityLocalSpace": ("belt", "belt", False),
    "PhysxMaterialAPI.physxMaterial:frictionCombineMode": ("sliding", "m", "multiply"),
    "PhysxMaterialAPI.physxMaterial:compliantContactStiffness": (
        *("soft", "m", 30.0),
        {"physxMaterial:compliantContactDamping": 20.0},
    ),
    "PhysxMaterialAPI.physxMaterial:compliantContactDamping": (
        "soft",
        "m",
        8.0,
        {"physxMaterial:compliantContactStiffness": 40.0},
    ),
    "PhysxMimicJointAPI.physxMimicJoint:*:gearing": ("geared", "r/j", -0.5),
    "PhysxMimicJointAPI.physxMimicJoint:*:offset": ("geared", "r/j", 30.0, {"state:angular:physics:position": -30.0}),
    "PhysxMimicJointAPI.physxMimicJoint:*:referenceJoint": ("ungeared", "r/j", ["r/k"]),
    "PhysxJointAxisAPI.physxJointAxis:*:armature": ("arm", "r/j", 0.5),
    "PhysxJointAxisAPI.physxJointAxis:*:staticFrictionEffort": ("arm", "r/j", 6.0),
    "PhysxJointAxisAPI.physxJointAxis:*:dynamicFrictionEffort": (
        *("arm", "r/j", 2.5),
        {"physxJointAxis:angular:staticFrictionEffort": 2.5},
    ),
    "PhysxJointAxisAPI.physxJointAxis:*:viscousFrictionCoefficient": ("arm", "r/j", 0.03),
}
RIGS["ungeared"] = [
    geared()
    .replace("rel physxMimicJoint:rotX:referenceJoint = </World/r/k>", "")
    .replace(', "PhysxMimicJointAPI:rotX"', "")
]
RIGS["soft"] = [cube("floor", (6, 6, 1), (0, 0, -1), **bound("m")), MATERIAL, body("b", (0, 0, 0), ball(0.5))]

# What is honoured in a way that no free run shows, with the test that shows it.
HONOURED_ELSEWHERE = {
    "PhysxJointAxisAPI.physxJointAxis:*:maxJointVelocity": "test_a_speed_limit",
    "PhysxDrivePerformanceEnvelopeAPI.physxDrivePerformanceEnvelope:*:maxActuatorVelocity": "test_a_speed_limit",
    "PhysicsJoint.physics:excludeFromArticulation": "test_a_joint_that_closes_a_loop_holds_it_as_physx_does",
    "PhysicsCollisionGroup.physics:invertFilteredGroups": "test_groups_follow_usdphysics_where_physx_does_not",
    "PhysicsCollisionGroup.physics:mergeGroup": "test_groups_follow_usdphysics_where_physx_does_not",
    "PhysicsSphericalJoint.physics:axis": "test_a_ball_joint_has_no_use_for_its_axis",
}

# Where an attribute that is not honoured is tried, by its schema.
HOSTS = {
    "Scene": ("sliding", "scene"),
    "Material": ("sliding", "m"),
    "Collision|Cooked|Trigger": ("sliding", "b/shape"),
    "Spherical": ("ball", "j"),
    "Drive(API)": ("sprung", "j"),
    "Mimic": ("geared", "r/j"),
    "Joint|Limit|Drive": ("arm", "r/j"),
    "Articulation": ("arm", "r"),
    "": ("sliding", "b"),
}
# The default of PhysX is what we do not simulate.
TRIED_VALUES = {"PhysxArticulationAPI.physxArticulation:enabledSelfCollisions": True}


def host_of(key):
    return next(host for pattern, host in HOSTS.items() if re.search(pattern, key.split(".")[0]))


def another_value(key):
    if key in TRIED_VALUES:
        return TRIED_VALUES[key]
    if ATTRIBUTES[key] is None:
        return ["floor"]
    kind, default, tokens = ATTRIBUTES[key]
    if tokens:
        return next((token for token in tokens if token != default), default)
    if kind == Sdf.ValueTypeNames.Bool:
        return not default
    return {int: 3, float: 0.3, Gf.Vec3f: Gf.Vec3f(1, 2, 3)}.get(type(default), kind.defaultValue)


def written(folder, rig, prim=None, key=None, value=None, more=None):
    stage = Sdf.Layer.CreateAnonymous(".usda")
    stage.ImportFromString(layer(*RIGS[rig]))
    name = None
    if key:
        spec = stage.GetPrimAtPath(f"/World/{prim}")
        schema, name = key.split(".")
        instance = "rotX" if "Mimic" in schema else "rotY" if rig == "d6" else "angular"
        if schema.endswith("API"):
            apply_schemas(spec, f"{schema}:{instance}" if "*" in name else schema)
        name = name.replace("*", instance)
        for each, stated in {name: value, **(more or {})}.items():
            if each.startswith("state:"):
                apply_schemas(spec, "PhysicsJointStateAPI:angular")
            if isinstance(stated, list):
                own = spec.relationships.get(each) or Sdf.RelationshipSpec(spec, each)
                own.targetPathList.explicitItems = [f"/World/{path}" for path in stated]
            else:
                kind = next(found[0] for known, found in ATTRIBUTES.items() if fnmatchcase(each, known.split(".")[1]))
                (spec.attributes.get(each) or Sdf.AttributeSpec(spec, each, kind)).default = stated
    file = folder / f"{'changed' if key else 'plain'}.usda"
    stage.Export(str(file))
    return file, name


def landmarks(pose):
    return transform_points(np.asarray(pose), np.vstack([np.zeros(3), 0.2 * np.eye(3)]))


def in_physx(file, rig):
    return landmarks(physx_pose(file, "/World/r/b" if 'Xform "r"' in RIGS[rig][0] else "/World/b", SECONDS))


def in_a_bake(scene, physics):
    timeline = scene.simulate_physics(SECONDS, physics=physics)
    pose = timeline.link_pose("b", SECONDS) if scene.robot_names else timeline.object_pose("b", SECONDS)
    return landmarks(np.concatenate(pose))


def distance(a, b):
    return np.linalg.norm(a - b, axis=1).max()


@pytest.mark.parametrize("key", [key for key in HONOURED if key in ATTRIBUTES])
@pytest.mark.slow
def test_an_honoured_attribute_does_what_it_does_in_physx(tmp_path, world, key):
    rig, prim, value, *more = HONOURED[key]
    file, _ = written(tmp_path, rig, prim, key, value, *more)
    wanted = in_physx(file, rig)
    plain, _ = written(tmp_path, rig)
    assert distance(wanted, in_physx(plain, rig)) > 2 * TOLERANCE
    scene = bt.Scene.open(file)
    assert distance(in_a_bake(scene, world(ground=False, substeps=4)), wanted) < TOLERANCE
    assert ignored(scene) == []


@pytest.mark.parametrize("key", [key for key in ATTRIBUTES if key not in HONOURED and key not in HONOURED_ELSEWHERE])
def test_any_other_attribute_is_reported_or_listed_as_harmless(tmp_path, key):
    rig, prim = host_of(key)
    file, name = written(tmp_path, rig, prim, key, another_value(key))
    findings = [each for each in bt.Scene.open(file).check().findings if each.code.endswith("-physics")]
    if any(fnmatchcase(name, pattern) for pattern in LISTED):
        assert findings == []
    else:
        [finding] = findings
        assert finding.prim == f"/World/{prim}"
        assert name in finding.message or key.split(".")[0] in finding.message or finding.code == "unsupported-physics"


# Where the fallback itself asks for something that a bake does not do.
UNMET_FALLBACKS = re.compile("enabledSelfCollisions|staticFriction$|Splines|Quasistatic")
FALLBACKS = {key: known[1] for key, known in ATTRIBUTES.items() if known and not UNMET_FALLBACKS.search(key)}


@pytest.mark.parametrize("key", [key for key, value in FALLBACKS.items() if value is not None])
def test_an_attribute_at_its_fallback_is_no_finding(tmp_path, key):
    rig, prim = HONOURED[key][:2] if key in HONOURED else host_of(key)
    file, name = written(tmp_path, rig, prim, key, FALLBACKS[key])
    assert [finding for finding in ignored(bt.Scene.open(file)) if name in finding.message] == []


def test_the_manual_lists_exactly_the_harmless_attributes():
    assert sorted(LISTED) == sorted(HARMLESS)


def test_each_case_is_of_an_attribute_and_each_named_test_exists():
    pytest.importorskip("ovphysx")
    assert {*HONOURED, *HONOURED_ELSEWHERE} <= ATTRIBUTES.keys()
    assert set(HONOURED_ELSEWHERE.values()) <= globals().keys()


@pytest.mark.parametrize("key", [key for key in HONOURED_ELSEWHERE if "Velocity" in key and key in ATTRIBUTES])
def test_a_speed_limit(tmp_path, key):
    scene = bt.Scene.open(written(tmp_path, "arm", "r/j", key, 30.0)[0])
    scene.add_segment("m", [3.0])
    scene.sequence("p").step("go", [bt.seq.motion("m")])
    timeline = scene.simulate_sequence("p")
    assert timeline.sample(3.5)[0] - timeline.sample(2.5)[0] == pytest.approx(np.radians(30), rel=1e-3)
    assert ignored(scene) == []


@pytest.mark.parametrize(
    ("rig", "name", "value", "height"),
    [("filtered", "invertFilteredGroups", True, 0.0), ("resting", "mergeGroup", "parts", -9.81 * SECONDS**2 / 2)],
)
def test_groups_follow_usdphysics_where_physx_does_not(tmp_path, world, rig, name, value, height):
    file, _ = written(tmp_path, rig, "g", f"PhysicsCollisionGroup.physics:{name}", value)
    assert in_a_bake(bt.Scene.open(file), world(ground=False, substeps=4))[0, 2] == pytest.approx(height, abs=TOLERANCE)


def test_a_joint_that_closes_a_loop_holds_it_as_physx_does(tmp_path, world):
    def pin(name, first, second, at0, at1, **options):
        return joint(name, "Revolute", f"r/{first}", f"r/{second}", at0, at1, **options)

    excluded = f"{ABOUT_Y}uniform bool physics:excludeFromArticulation = 1"
    parallelogram = arm(
        body("twin", (0.5, 0, -0.3), cube(size=(0.8, 0.04, 0.04))),
        body("bar", (1, 0, -0.15), cube(size=(0.04, 0.04, 0.2))),
        pin("k", "base", "twin", (0, 0, -0.3), (-0.5, 0, 0), more=ABOUT_Y),
        pin("l", "b", "bar", (0.5, 0, 0), (0, 0, 0.15), more=ABOUT_Y),
        pin("closer", "twin", "bar", (0.5, 0, 0), (0, 0, -0.15), more=excluded),
    )
    scene = opened(tmp_path, parallelogram)
    [wanted] = on_physx(layer(parallelogram), ["/World/r/b"], SECONDS)
    assert distance(in_a_bake(scene, world(ground=False)), landmarks(np.concatenate(wanted))) < TOLERANCE
    assert ignored(scene) == []


def test_a_ball_joint_has_no_use_for_its_axis(tmp_path, world):
    file, _ = written(tmp_path, "ball", "j", "PhysicsSphericalJoint.physics:axis", "Z")
    assert distance(in_a_bake(bt.Scene.open(file), world(ground=False)), in_physx(file, "ball")) < TOLERANCE
