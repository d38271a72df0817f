"""Every schema, property and token is in a fixture. For a new one, add a new file here, with a test of its meaning."""

from pathlib import Path

import pytest
from pxr import Sdf

from botrail_usd.files import bundled


def specs_in(layer):
    """Those in variants too."""
    paths = []
    layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
    return [layer.GetObjectAtPath(path) for path in paths]


def applied_to(prim):
    return prim.GetInfo("apiSchemas").GetAddedOrExplicitItems()


@pytest.fixture(scope="module")
def schemas():
    layer = Sdf.Layer.OpenAsAnonymous(str(next(bundled("schemas").rglob("generatedSchema.usda"))))
    assert "BotrailCellAPI" in layer.rootPrims
    # A spec lives only as long as its layer, which this frame keeps.
    yield list(layer.rootPrims)


@pytest.fixture(scope="module")
def authored():
    layers = [Sdf.Layer.OpenAsAnonymous(str(file)) for file in Path(__file__).parent.glob("*.usda")]
    yield [spec for layer in layers for spec in specs_in(layer)]


def test_every_schema_is_applied(schemas, authored):
    applied = {name for spec in authored if isinstance(spec, Sdf.PrimSpec) for name in applied_to(spec)}
    built_in = {name for schema in schemas if schema.name in applied for name in applied_to(schema)}
    assert {schema.name for schema in schemas} - applied - built_in == set()


def test_every_property_is_authored(schemas, authored):
    declared = {each.name for schema in schemas for each in schema.properties}
    assert declared - {spec.name for spec in authored if isinstance(spec, Sdf.PropertySpec)} == set()


def test_every_token_but_the_fallback_is_authored(schemas, authored):
    attributes = [each for schema in schemas for each in schema.attributes]
    declared = {(each.name, token) for each in attributes for token in each.allowedTokens if token != each.default}
    assert ("botrail:sensor:watchMode", "movable") in declared
    tokens = [spec for spec in authored if isinstance(spec, Sdf.AttributeSpec) and spec.typeName == "token"]
    assert declared - {(spec.name, spec.default) for spec in tokens} == set()
