import subprocess
import sys

import pytest
from builders import tracked_pick
from pxr import UsdValidation

import botrail_usd as bt
from botrail_usd.checks.findings import CODES, as_error
from botrail_usd.files import bundled

FAULTY = """#usda 1.0
(
    defaultPrim = "Cell"
    metersPerUnit = 1
    upAxis = "Z"
)
def Xform "Cell" (prepend apiSchemas = ["BotrailCellAPI"]) {
    def "gone" (prepend references = @./gone.usda@) {}
    def "in_mm" (prepend references = @./mm.usda@) {}
    def "arm" (prepend references = @ARM@) {}
    def Mesh "empty" {}
    def Sphere "flat" {
        double radius = 0
    }
    def Cube "a" {
        double3 xformOp:translate = (9, 0, 1)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
    def Cube "b" {
        double3 xformOp:translate = (9, 1, 1)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
    def Cube "belt" (prepend apiSchemas = ["BotrailConveyorAPI"]) {
        vector3d botrail:conveyor:velocity = (1, 0, 0)
        bool botrail:conveyor:runing = false
        double3 xformOp:translate = (0, 9, 5)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
    def Cube "stalled" (prepend apiSchemas = ["BotrailConveyorAPI"]) {}
    def Xform "zone" (prepend apiSchemas = ["BotrailZoneSensorAPI"]) {}
    def Cube "eye" (prepend apiSchemas = ["BotrailZoneSensorAPI"]) {
        rel botrail:sensor:watch = </Cell/crate>
        uniform token botrail:sensor:watchMode = "listed"
    }
    def Scope "never" (prepend apiSchemas = ["BotrailSignalAPI"]) {}
    def Scope "typo" (prepend apiSchemas = ["BotrailSingalAPI"]) {}
    def Scope "far" (prepend apiSchemas = ["BotrailMotionAPI"]) {
        def Xform "goal" (prepend apiSchemas = ["BotrailWaypointAPI"]) {
            double3 xformOp:translate = (5, 0, 0)
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }
    }
    def Scope "cycle" (prepend apiSchemas = ["BotrailProgramAPI"]) {
        def Scope "garbled" (prepend apiSchemas = ["BotrailStepAPI"]) {
            string botrail:step:transition = 'signal("never"'
        }
        def Scope "misnamed" (prepend apiSchemas = ["BotrailStepAPI"]) {
            string[] botrail:step:actions = ['start("blet")', 'start("stalled")', 'goto("belt", "x")']
            string botrail:step:transition = 'all_of(signal("eye"), signal("never"))'
        }
    }
}
""".replace("ARM", (bundled("stages") / "arm.usda").as_posix())
IN_MILLIMETRES = """#usda 1.0
(
    defaultPrim = "Block"
    metersPerUnit = 0.001
)
def Cube "Block" {
    double3 xformOp:translate = (500, 0, 1)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}
"""


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "mm.usda").write_text(IN_MILLIMETRES)
    (tmp_path / "cell.usda").write_text(FAULTY)
    return tmp_path / "cell.usda"


def test_every_fault_is_reported_once_and_at_once(faulty):
    report = bt.Scene.open(faulty).check()
    assert not report.ok
    assert sorted((finding.code, finding.prim.removeprefix("/Cell/")) for finding in report.findings) == [
        ("bad-program-text", "cycle/garbled"),
        ("bad-step", "cycle/misnamed"),
        ("bad-value", "flat"),
        ("bad-value", "stalled"),
        ("dangling-name", "cycle/misnamed"),
        ("dangling-name", "eye"),
        ("missing-mesh", "empty"),
        ("missing-reference", "gone"),
        ("overlap", "a"),
        ("unit-mismatch", "in_mm"),
        ("unknown-property", "belt"),
        ("unknown-schema", "typo"),
        ("unreachable-waypoint", "far/goal"),
        ("unset-signal", "cycle/misnamed"),
        ("unsupported-belt", "belt"),
        ("wrong-prim-type", "zone"),
    ]
    assert all(finding.message and finding.cure for finding in report.findings)
    assert "did you mean 'botrail:conveyor:running'" in report.to_markdown()


def test_a_bake_refuses_a_stage_with_errors(faulty):
    with pytest.raises(bt.BotrailError, match=r"/Cell/gone: .*gone\.usda"):
        bt.Scene.open(faulty).simulate_sequences([])


@pytest.mark.parametrize("name", ["pick_cell", "indexing_line", "lift", "shared_zone", "warehouse"])
def test_the_bundled_cells_have_no_findings(name):
    assert bt.Scene.open(bundled("stages") / f"{name}.usda").check().findings == []


def test_a_broken_robot_is_one_finding():
    scene = tracked_pick()
    scene.prim("panda").GetAttribute("botrail:robot:jointPositions").Set([0.0])
    [finding] = scene.check().findings
    assert (finding.code, finding.prim) == ("bad-value", "/World/Robots/panda")


def test_a_newer_format_is_the_only_finding(faulty):
    faulty.write_text(
        FAULTY.replace(
            '    def "gone" (prepend references = @./gone.usda@) {}', "uniform int botrail:cell:formatVersion = 2"
        )
    )
    assert [finding.code for finding in bt.Scene.open(faulty).check().findings] == ["newer-format"]


def test_usd_validation_reports_the_same(faulty):
    scene = bt.Scene.open(faulty)
    registry = UsdValidation.ValidationRegistry()
    names = [metadata.name for metadata in registry.GetValidatorMetadataForKeyword("Botrail")]
    errors = UsdValidation.ValidationContext(registry.GetOrLoadValidatorsByName(names)).Validate(scene.stage)
    assert [error.GetMessage() for error in errors] == [str(as_error(finding)) for finding in scene.check().findings]
    assert errors[0].GetName() == "MissingReference"


def test_the_command_exits_with_one_on_an_error(faulty):
    command = [sys.executable, "-c", "from botrail_usd.cli.main import main; main()", "check", faulty]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "error [missing-reference] /Cell/gone" in result.stdout


def test_the_manual_lists_every_code():
    manual = (bundled("schemas").parent / "docs" / "checking.md").read_text()
    assert [code for code, (severity, _) in CODES.items() if f"| `{code}` | {severity} |" not in manual] == []


@pytest.mark.parametrize("options", [{"max_duration": 1e9}, {"dt": 1e-9}])
def test_too_many_ticks_are_refused_at_once(options):
    with pytest.raises(bt.BotrailError, match=r"ticks.*limit"):
        scene = bt.Scene()
        scene.sequence("main").step("wait", transition=bt.seq.elapsed(1e8))
        scene.simulate_sequence("main", **options)
