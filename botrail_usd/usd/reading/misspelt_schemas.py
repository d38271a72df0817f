"""Applied schemas and prim types whose names are nearly ones that the toolkit reads. USD passes over both."""

from collections.abc import Iterator
from functools import cache, lru_cache

from pxr import Tf, Usd

from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.usd.core import schema
from botrail_usd.usd.reading.likeness import ONE_SLIP, TWO_SLIPS, closest, is_near, is_typo, letters, likeness
from botrail_usd.usd.reading.prim_scan import Traits
from botrail_usd.usd.reading.shapes import SOLID_TYPES

# NVIDIA's schemas that bear on motion. They are seldom registered, so USD cannot list them.
PHYSX_SCHEMAS = tuple(
    f"Physx{name}API"
    for name in (
        *("Articulation", "Collision", "Force", "Joint", "JointAxis", "Limit", "Material", "MimicJoint"),
        *("RigidBody", "Scene", "SurfaceVelocity", "Trigger"),
    )
)
_FAMILIES = ("botrail", "physics", "physx")
_OTHER_APPLICATIONS = ("Isaac", "Omni", "Physx", "Newton", "Mjc", "Render")
_AXES = ("angular", "linear", "distance", "transX", "transY", "transZ", "rotX", "rotY", "rotZ")
_GROUP_TYPES = ("Xform", "Scope")
_OTHER_WORDS = {"box": "Cube", "cuboid": "Cube", "ball": "Sphere", "transform": "Xform", "group": "Xform"}
_USE_SOLID = "make it a Cube, Sphere, Cylinder, Capsule, Cone or Mesh"
_SHAPE_PROPERTIES = frozenset({"size", "height", "faceVertexIndices"})


def schema_slips(prim: Usd.Prim, traits: Traits) -> Iterator[Finding]:
    for applied in traits.schemas:
        name, _, instance = applied.partition(":")
        if name in ("PhysicsDriveAPI", "PhysicsLimitAPI") and instance not in _AXES:
            yield from _axis_slips(prim, traits, name, instance)
        # A name that starts with Botrail is checked against our schemas elsewhere.
        elif not name.startswith("Botrail") and (right := _schema_meant(name)):
            # Another application may have a SensorAPI of its own.
            may_be_foreign = right == f"Botrail{name}"
            right = right + applied.removeprefix(name)
            code = "near-miss" if may_be_foreign or right in traits.schemas else "unknown-schema"
            yield finding_of(code, prim.GetPath(), f"no schema named {applied!r}; did you mean {right!r}?")


def type_slips(prim: Usd.Prim, traits: Traits) -> Iterator[Finding]:
    kind = traits.kind
    path = prim.GetPath()
    has_shape = not _SHAPE_PROPERTIES.isdisjoint(traits.properties)
    if is_group_with_size(traits) and _is_shape_as_group(prim, traits):
        text = f"it has a shape's properties, but a {kind} is no obstacle; {_USE_SOLID}"
        yield finding_of("near-miss", path, text)
    if is_known_type(kind):
        return
    if not kind:
        if has_shape:
            yield finding_of(
                "near-miss", path, f"it has a shape's properties but no type, so it is no obstacle; {_USE_SOLID}"
            )
        return
    collides = "PhysicsCollisionAPI" in traits.schemas
    if right := _type_meant(kind, has_shape or collides or "radius" in traits.properties):
        code = "unknown-prim-type" if _type_matters(prim, traits, right) else "near-miss"
        yield finding_of(code, path, f"USD has no prim type {kind!r}, so the prim is no {right}; write def {right}")
    elif right := _schema_as_type(kind):
        cure = f'write def {_type_for(right)} "{prim.GetName()}" (prepend apiSchemas = ["{right}"])'
        code = "near-miss" if right in traits.schemas else "unknown-prim-type"
        yield finding_of(code, path, f"{right} is an applied schema, and does nothing as a prim's type; {cure}")
    elif (has_shape or collides) and not kind.startswith(_OTHER_APPLICATIONS):
        code = "unknown-prim-type" if collides and not prim.GetChildren() else "near-miss"
        yield finding_of(code, path, f"USD has no prim type {kind!r}, so the prim is no obstacle; {_USE_SOLID}")


def _axis_slips(prim: Usd.Prim, traits: Traits, name: str, instance: str) -> Iterator[Finding]:
    """A drive or a limit is applied once for each axis, and the axis is part of the schema's name."""
    start = "drive:" if name == "PhysicsDriveAPI" else "limit:"
    stated = {each.split(":")[1] for each in traits.properties if each.startswith(start)}
    for axis in _AXES:
        is_meant = is_typo(instance, axis) if instance else axis in stated
        if is_meant and f"{name}:{axis}" not in traits.schemas:
            text = f"{name} is applied to {f'the axis {instance!r}' if instance else 'no axis'}, and does nothing"
            yield finding_of("unknown-schema", prim.GetPath(), f"{text}; did you mean '{name}:{axis}'?")
            return


def is_group_with_size(traits: Traits) -> bool:
    return traits.kind in _GROUP_TYPES and not _SHAPE_PROPERTIES.isdisjoint(traits.properties)


def _is_shape_as_group(prim: Usd.Prim, traits: Traits) -> bool:
    """A group may note its size, and a `custom` property is the author's own."""
    stated = _SHAPE_PROPERTIES.intersection(traits.properties)
    return not (prim.GetChildren() or all(prim.GetProperty(name).IsCustom() for name in stated))


def _type_matters(prim: Usd.Prim, traits: Traits, right: str) -> bool:
    if right in _GROUP_TYPES:
        # What is below it is still read, but only an Xform can move it.
        return right == "Xform" and "xformOpOrder" in traits.properties and bool(prim.GetChildren())
    if right in SOLID_TYPES:
        return schema.authored(prim, "purpose") != "guide" or bool(traits.schemas)
    return right.startswith("Physics") or right == "PointInstancer"


def _type_for(api: str) -> str:
    wanted = schema.prim_type_of(api) if api in schema.schema_names() else ""
    return wanted or ("Cube" if "Collision" in api else "Xform")


@lru_cache(maxsize=1024)
def is_known_type(kind: str) -> bool:
    return bool(Usd.SchemaRegistry().FindConcretePrimDefinition(kind))


def _type_meant(kind: str, has_shape: bool) -> str | None:
    if kind.startswith(_OTHER_APPLICATIONS):
        return None
    word = letters(kind).removeprefix("usd").removeprefix("geom")
    if word in _OTHER_WORDS:
        return _OTHER_WORDS[word]
    types = (*SOLID_TYPES, *_GROUP_TYPES, "Camera", "BasisCurves", "PointInstancer", *_usd_physics_names(api=False))
    if near := [right for right in types if is_typo(word, right) or f"physics{word}" == letters(right)]:
        right = closest(word, near) or ""
        # `Plant` is one letter from `Plane`, and may be some application's own type.
        is_plain = sorted(word.removesuffix("s")) == sorted(letters(right)) or len(right) > 5 or right in _GROUP_TYPES
        if has_shape or is_plain or word.startswith(letters(right)) or len(word) < len(right):
            return right
    return None


def _schema_as_type(kind: str) -> str | None:
    if kind in _read_schemas():
        return kind
    # A bare word, such as Robot, may be another application's type.
    is_qualified = kind.lower().endswith("api") or any(is_near(kind[:7], family, ONE_SLIP) for family in _FAMILIES[:2])
    return _schema_meant(kind) if is_qualified else None


@lru_cache(maxsize=1024)
def _schema_meant(name: str) -> str | None:
    if name in _read_schemas() or Usd.SchemaRegistry().FindAppliedAPIPrimDefinition(name):
        return None
    word = letters(name).removeprefix("usd").removesuffix("api")
    near = [right for right in _read_schemas() if _is_slip_for(word, right)]
    # Of PhysicsRigidBodyAPI and PhysxRigidBodyAPI, it is the standard one that makes a body.
    standard = [right for right in near if not right.startswith("Physx")]
    return closest(name, near if word.startswith("physx") else standard or near)


def _is_slip_for(word: str, right: str) -> bool:
    """`word` is the `letters` of a name, without `api`."""
    whole = letters(right).removesuffix("api")
    family = next(family for family in _FAMILIES if whole.startswith(family))
    rest = whole.removeprefix(family)
    # NVIDIA has many more schemas than we list, and their names are close to the standard ones.
    if word.startswith("physx") and family != "physx":
        return False
    if word.endswith(rest):
        start = word.removesuffix(rest)
        return start in ("", "physics" if family == "physx" else family) or is_near(start, family, TWO_SLIPS)
    return word.startswith(family) and is_typo(word.removeprefix(family), rest) and likeness(word, whole) >= 0.9


@cache
def _read_schemas() -> frozenset[str]:
    return frozenset((*schema.schema_names(), *_usd_physics_names(api=True), *PHYSX_SCHEMAS))


@cache
def _usd_physics_names(*, api: bool) -> tuple[str, ...]:
    """The applied schemas of UsdPhysics, or its prim types."""
    types = Tf.Type.Find(Usd.SchemaBase).GetAllDerivedTypes()
    names = [each.typeName.removeprefix("Usd") for each in types if each.typeName.startswith("UsdPhysics")]
    return tuple(name for name in names if name.endswith("API") == api)
