import subprocess
import sys

from pxr import Sdf, Usd

from botrail_usd.files import bundled

SCHEMAS = bundled("schemas")


def test_the_plugin_is_what_the_source_generates(tmp_path):
    subprocess.run([sys.executable, SCHEMAS / "generate.py", tmp_path], check=True, capture_output=True)
    for name in ("generatedSchema.usda", "plugInfo.json"):
        assert (tmp_path / name).read_text() == (SCHEMAS / name).read_text()


def test_every_schema_is_documented_and_registered():
    source = Sdf.Layer.OpenAsAnonymous(str(SCHEMAS / "schema.usda"))
    classes = [spec for spec in source.rootPrims if spec.name.startswith("Botrail")]
    assert len(classes) >= 22
    for spec in classes:
        assert spec.documentation
        assert all(prop.documentation and prop.name.startswith("botrail:") for prop in spec.properties)
        assert Usd.SchemaRegistry().FindAppliedAPIPrimDefinition(spec.name)


def test_a_cell_is_authored_and_baked_when_registration_came_too_late():
    script = """
from pxr import Usd, UsdGeom
early = Usd.Stage.CreateInMemory()
UsdGeom.Cube.Define(early, "/early")
import botrail_usd as bt
scene = bt.Scene()
scene.add_box("box", (0.1, 0.1, 0.1), (0, 0, 0))
scene.add_conveyor("belt", (0, 0, 0), (4, 1, 1), (0.5, 0, 0))
scene.add_beam_sensor("eye", (0.555, -1, 0), (0.555, 1, 0))
scene.sequence("main").step("wait", transition=bt.seq.signal("eye"))
print("BotrailConveyorAPI" in scene.prim("belt").GetAppliedSchemas(), scene.simulate_sequence("main").duration)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "1.0"]
