"""Attribute values and variant selections, written to a stage's session layer."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pxr import Sdf, Tf, Usd

from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.attribute_values import typed
from botrail_usd.usd.core.name_index import NameIndex, walk
from botrail_usd.usd.core.names import from_identifier
from botrail_usd.usd.stage.opening import composition_faults

_VARIANT = re.compile(r"(.+)\{([^{}=]+)=?\}")
_ATTRIBUTE = re.compile(r"(.+)\.([^./{}]+)")


def is_variant_key(key: str) -> bool:
    return bool(_VARIANT.fullmatch(key))


def is_override_key(key: str) -> bool:
    return is_variant_key(key) or bool(_ATTRIBUTE.fullmatch(key))


class Overrides:
    """Keys are `prim.attribute` and `prim{variant set}`, with the prim's path or its name."""

    def __init__(self, stage: Usd.Stage) -> None:
        self._stage, self._layer = stage, stage.GetSessionLayer()
        self._name_index: NameIndex | None = None
        self._keys: dict[tuple[Sdf.Path, str], str] = {}

    def apply(self, point: Mapping[str, Any]) -> None:
        faults = self.select({key: value for key, value in point.items() if is_variant_key(key)})
        if faults:
            raise next(iter(faults.values()))
        self.refuse_missing_files()
        for key, value in point.items():
            if not is_variant_key(key):
                self.set(key, value)

    def select(self, variants: Mapping[str, Any]) -> dict[str, BotrailError]:
        """Returns why each selection that could not be made was not."""
        faults: dict[str, BotrailError] = {}
        # One selection may bring or take away the prim, set or variant of another, whichever comes first in the grid.
        for _ in variants:
            faults = {}
            for key, variant in variants.items():
                try:
                    self._select(key, variant)
                except BotrailError as error:
                    faults[key] = error
        return faults

    def refuse_missing_files(self) -> None:
        """What such a file holds would otherwise be reported as a wrong name."""
        for path, fault in composition_faults(self._stage):
            raise BotrailError(f"{path}: {fault}")

    def set(self, key: str, value: Any) -> None:
        name, _, attribute = key.rpartition(".")
        prim = self._owner(key, name, "attribute", attribute)
        # Our schemas may not be registered in this process.
        found = prim.GetAttribute(attribute)
        type_name = found.GetTypeName() if found else schema.declaration(attribute).typeName
        allowed = found.GetMetadata("allowedTokens") if found else schema.declaration(attribute).allowedTokens
        value = typed(key, type_name, value)
        if allowed and isinstance(value, str) and value not in allowed:
            raise unknown_name("token", value, allowed, key)
        over = self._over(prim)
        spec = over.attributes.get(attribute) or Sdf.AttributeSpec(over, attribute, type_name)
        try:
            spec.default = value
        except Tf.ErrorException:
            raise BotrailError(f"{key} is a {type_name}, which cannot hold {value!r}") from None

    def _select(self, key: str, variant: Any) -> None:
        name, variant_set = _VARIANT.findall(key)[0]
        prim = self._owner(key, name, "variant set", variant_set)
        if str(variant) not in (known := prim.GetVariantSet(variant_set).GetVariantNames()):
            raise unknown_name("variant", str(variant), known, key)
        self._over(prim).variantSelections[variant_set] = str(variant)
        self._name_index = None

    def _over(self, prim: Usd.Prim) -> Sdf.PrimSpec:
        """USD ignores an opinion inside an instance, so the instances above the prim stop being instances."""
        path = prim.GetPath()
        for above in path.GetPrefixes()[:-1]:
            if self._stage.GetPrimAtPath(above).IsInstance():
                Sdf.CreatePrimInLayer(self._layer, above).instanceable = False
        return Sdf.CreatePrimInLayer(self._layer, path)

    def _owner(self, key: str, name: str, kind: str, member: str) -> Usd.Prim:
        """The one prim called `name` that has the member; a lift and its car may share a name."""
        prims = self._prims(key, name)
        members = {prim: _attributes(prim) if kind == "attribute" else _variant_sets(prim) for prim in prims}
        owners = [prim for prim in prims if member in members[prim]]
        if not owners:
            known = {each for names in members.values() for each in names}
            if spelt_out := {each for each in known if each.endswith(f":{member}")}:
                known = spelt_out
            raise unknown_name(kind, member, known, key)
        if len(owners) > 1:
            paths = " or ".join(str(prim.GetPath()) for prim in owners)
            raise BotrailError(f"{key}: several things are named {name!r}; give the path, {paths}")
        if (other := self._keys.setdefault((owners[0].GetPath(), f"{kind} {member}"), key)) != key:
            raise BotrailError(f"{other} and {key} are the same {kind}; give it once")
        return owners[0]

    def _prims(self, key: str, name: str) -> list[Usd.Prim]:
        stage = self._stage
        if name.startswith("/"):
            if Sdf.Path.IsValidPathString(name) and Sdf.Path(name).IsPrimPath() and (prim := stage.GetPrimAtPath(name)):
                return [prim]
            everything = [str(each.GetPath()) for each in walk(stage.GetPseudoRoot())][1:]
            namesakes = [path for path in everything if path.endswith(name[name.rindex("/") :])]
            raise unknown_name("prim", name, namesakes or everything, key)
        name_index = self._name_index = self._name_index or NameIndex(stage)
        paths = [things[name] for things in name_index.paths.values() if name in things]
        with suppress(BotrailError):
            paths.append(name_index.obstacle_path(name))
        robot, _, part = name.rpartition("/")
        if root := name_index.paths["robot"].get(robot):
            paths += [p.GetPath() for p in walk(stage.GetPrimAtPath(root)) if from_identifier(p.GetName()) == part]
        if prims := [prim for path in dict.fromkeys(paths) if (prim := stage.GetPrimAtPath(path))]:
            return prims
        if name == name_index.root.name:
            return [stage.GetPrimAtPath(name_index.root)]
        known = {each for things in name_index.paths.values() for each in things}
        known |= {name_index.obstacle_name(p.GetPath()) for p in name_index.prims(stage) if not p.IsPseudoRoot()}
        raise unknown_name("thing", name, known, key)


def _attributes(prim: Usd.Prim) -> set[str]:
    applied = set(schema.applied_schemas(prim))
    ours = (name for name, owners in schema.schemas_by_property().items() if applied.intersection(owners))
    declared = {name for name in ours if isinstance(schema.declaration(name), Sdf.AttributeSpec)}
    return declared | {attribute.GetName() for attribute in prim.GetAttributes()}


def _variant_sets(prim: Usd.Prim) -> set[str]:
    return set(prim.GetVariantSets().GetNames())
