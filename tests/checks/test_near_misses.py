"""What USD takes without a word is found, and what other applications write is let be."""

from importlib import metadata

import pytest
from layered_cells import layer_file
from pxr import Sdf, Usd

import botrail_usd as bt

MOVED = 'double3 xformOp:translate = (0, 0, 3)\nuniform token[] xformOpOrder = ["xformOp:translate"]'
WAIT = "string botrail:step:transition = 'elapsed(0.5)'"
BODY = "PhysicsRigidBodyAPI PhysicsMassAPI PhysicsCollisionAPI"


def prim(head, schemas="", *body, arcs=""):
    """`head` is such as `def Cube fence`."""
    start, _, name = head.rpartition(" ")
    listed = ", ".join(f'"{schema}"' for schema in schemas.split())
    applied = f"prepend apiSchemas = [{listed}]" if listed else ""
    return f'{start} "{name}" (\n{applied}\n{arcs}\n) {{\n' + "\n".join(body) + "\n}"


def step(*body, head="def Scope wait", schemas="BotrailStepAPI", arcs=""):
    return prim(head, schemas, *body, arcs=arcs)


def program(*steps, head="def Scope p", schemas="BotrailProgramAPI"):
    return prim(head, schemas, *steps)


def crate(*body, schemas=BODY):
    return prim("def Cube crate", schemas, MOVED, *body)


def cube(*body):
    return prim("def Cube crate", "", *body)


def order(*ops):
    return f"uniform token[] xformOpOrder = {list(ops)}"


@pytest.fixture
def opened(tmp_path):
    return lambda *prims, **options: bt.Scene.open(layer_file(tmp_path / "cell.usda", *prims, **options))


def found(scene):
    """Where things stand is not the point here."""
    findings = [finding for finding in scene.check().findings if finding.code != "overlap"]
    return [(finding.code, finding.prim.removeprefix("/World/")) for finding in findings]


def assert_refused(scene, code, where, words):
    assert (code, where) in found(scene)
    assert words in scene.check().to_markdown()
    with pytest.raises(bt.BotrailError, match="/World"):
        scene.simulate_sequences(scene.sequence_names)


@pytest.mark.parametrize(
    "name",
    [
        *(f"{prefix}:step:transition" for prefix in ("botrial", "Botrail", "BOTRAIL", "botrai", "bottrial", "bt")),
        *("botrail_step_transition", "botrailStepTransition", "botrail_step:transition", "botrial:step:transtion"),
        *("botrail_usd:step:transition", "botrailusd:step:transition", "bot:step:transition"),
        *("step:transition", "Step:transition", "transition"),
    ],
)
def test_a_wait_under_a_wrong_name_is_an_error(opened, name):
    scene = opened(program(step(f"string {name} = 'elapsed(0.5)'")))
    assert found(scene) == [("unknown-property", "p/wait")]
    assert_refused(scene, "unknown-property", "p/wait", "did you mean 'botrail:step:transition'?")


@pytest.mark.parametrize(
    ("line", "right"),
    [
        *((f"float {name} = 2", "physics:mass") for name in ("phyiscs:mass", "Physics:mass", "physics_mass", "mass")),
        ("bool PhysxRigidBody:disableGravity = 1", "physxRigidBody:disableGravity"),
        ("bool phsyxRigidBody:disableGravity = 1", "physxRigidBody:disableGravity"),
        ("bool botrial:body:fixed = 1", "botrail:body:fixed"),
        ("double Size = 0.1", "size"),
        ("double szie = 0.1", "size"),
    ],
)
def test_a_body_s_property_under_a_wrong_name_is_an_error(opened, line, right):
    scene = opened(crate(line, schemas=f"{BODY} PhysxRigidBodyAPI"))
    assert_refused(scene, "unknown-property", "crate", f"did you mean {right!r}?")


@pytest.mark.parametrize("name", ["drive:angular:stiffness", "Drive:angular:physics:stiffness"])
def test_a_drive_s_property_under_a_wrong_name_is_an_error(opened, name):
    scene = opened(prim("def PhysicsRevoluteJoint j", "PhysicsDriveAPI:angular", f"float {name} = 5"))
    assert_refused(scene, "unknown-property", "j", "'drive:angular:physics:stiffness'")


@pytest.mark.parametrize(
    ("name", "right"),
    [
        *((name, "BotrailProgramAPI") for name in ("BotrialProgramAPI", "botrailProgramAPI", "BotrailProgram")),
        *((name, "PhysicsRigidBodyAPI") for name in ("PhysicsRigidbodyAPI", "RigidBodyAPI", "UsdPhysicsRigidBodyAPI")),
        *((name, "PhysicsCollisionAPI") for name in ("PhysicsColisionAPI", "PhysicsCollision", "PhyiscsCollisionAPI")),
        *((name, "PhysxSurfaceVelocityAPI") for name in ("PhysXSurfaceVelocityAPI", "PhysicsSurfaceVelocityAPI")),
        ("PhysicsDriveAPI:Angular", "PhysicsDriveAPI:angular"),
        ("DriveAPI:linear", "PhysicsDriveAPI:linear"),
    ],
)
def test_a_schema_under_a_wrong_name_is_one_error(opened, name, right):
    scene = opened(program(step(WAIT), schemas=name) if "Program" in name else crate(schemas=name))
    [(code, where)] = found(scene)
    assert code == "unknown-schema"
    assert_refused(scene, code, where, f"did you mean {right!r}")


@pytest.mark.parametrize(
    ("written", "words"),
    [
        *((prim(f"def {kind} x"), "write def Cube") for kind in ("cube", "Cubes", "Box", "Cueb", "UsdGeomCube")),
        (prim("def Cilinder x"), "write def Cylinder"),
        (prim("def RevoluteJoint x"), "write def PhysicsRevoluteJoint"),
        (prim("def XForm x", "", MOVED, cube()), "write def Xform"),
        (prim("def Wall x", "PhysicsCollisionAPI"), "no obstacle"),
        (prim("def BotrailConveyorAPI x"), "BotrailConveyorAPI is an applied schema"),
        (prim("def BotrailProgram x", "", step(WAIT)), "BotrailProgramAPI is an applied schema"),
        (prim("def PhysicsRigidBodyAPI x", "", cube()), "PhysicsRigidBodyAPI is an applied schema"),
    ],
)
def test_a_wrong_prim_type_is_one_error(opened, written, words):
    scene = opened(written)
    assert found(scene) == [("unknown-prim-type", "x")]
    assert_refused(scene, "unknown-prim-type", "x", words)


@pytest.mark.parametrize(
    ("written", "where", "noun"),
    [
        (program(step(WAIT, head="over wait")), "p/wait", "this step"),
        (program(step(WAIT, head="over Scope wait")), "p/wait", "this step"),
        (program(step(WAIT, head="class Scope wait")), "p/wait", "this step"),
        (program(step(WAIT), head="over p"), "p", "this program"),
        (prim("def Scope m", "BotrailMotionAPI", prim("over Xform a", "BotrailWaypointAPI")), "m/a", "this waypoint"),
        (prim("over Cube belt", "BotrailConveyorAPI"), "belt", "this device"),
        (prim("over Cube fence"), "fence", "this obstacle"),
        (prim("over pallet", "", cube()), "pallet", "the obstacle /World/pallet/crate"),
    ],
)
def test_what_nothing_defines_is_an_error(opened, written, where, noun):
    assert_refused(opened(written), "undefined-prim", where, noun)


@pytest.mark.parametrize(
    ("written", "code", "where", "words"),
    [
        (program(step(WAIT), schemas=""), "missing-schema", "p/wait", "lacks BotrailProgramAPI"),
        (prim("def Xform goal", "BotrailWaypointAPI"), "missing-schema", "goal", "lacks BotrailMotionAPI"),
        (program(step(schemas="")), "bad-value", "p/wait", "lacks BotrailStepAPI"),
    ],
)
def test_a_member_and_its_program_must_both_have_their_schemas(opened, written, code, where, words):
    assert_refused(opened(written), code, where, words)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["double3 xformOp:translate = (1, 0, 0)"], "the prim has no xformOpOrder"),
        (["double3 xformOp:translate = (1, 0, 0)", order("translate")], "did you mean 'xformOp:translate'?"),
        (["double3 translate = (1, 0, 0)", order("translate")], "no transform op"),
        (["double3 xformOp:move = (1, 0, 0)", order("xformOp:move")], "no transform op"),
        (["double3 xformOp:translate = (1, 0, 0)", order("")], "no transform op"),
        (["double3 xformop:translate = (1, 0, 0)", order("xformOp:translate")], "did you mean 'xformOp:translate'?"),
        ([MOVED.replace("xformOpOrder", "xformOporder")], "did you mean 'xformOpOrder'?"),
        ([MOVED.replace("token[]", "string[]")], "it is no token"),
        (["float xformOp:translate = 1", order("xformOp:translate")], "cannot be a float"),
        (["double3 xformOp:orient = (0, 0, 90)", order("xformOp:orient")], "make it a quatd"),
        (["float4 xformOp:orient = (0, 0, 1, 0)", order("xformOp:orient")], "make it a quatd"),
    ],
)
@pytest.mark.parametrize("on_group", [False, True])
def test_a_bad_transform_is_one_error(opened, lines, words, on_group):
    scene = opened(prim("def Xform x", "", *lines, cube()) if on_group else prim("def Cube x", "", *lines))
    assert found(scene) == [("bad-transform", "x")]
    # USD's cache would answer the second time.
    for _ in range(2):
        assert_refused(scene, "bad-transform", "x", words)


def test_a_bad_transform_is_a_clear_error_outside_a_bake(opened):
    scene = opened(prim("def Xform x", "", "float xformOp:translate = 1", order("xformOp:translate"), cube()))
    for call in (lambda: scene.obstacle_pose("x/crate"), lambda: scene.add_box("x/other", (1, 1, 1))):
        with pytest.raises(bt.BotrailError, match="/World/x: xformOp:translate cannot be a float"):
            call()


@pytest.mark.parametrize(
    ("written", "where"),
    [
        (program(step(WAIT, "string botrial:step:transition = 'elapsed(9)'"), head="def Scope q"), "q/wait"),
        (crate("custom float mass = 2"), "crate"),
        (crate("float Physics:mass = 2", schemas=""), "crate"),
        (crate(schemas="SensorAPI"), "crate"),
        (prim("def scope notes"), "notes"),
        (prim("def Wall wall", "", "double size = 2"), "wall"),
        (prim("def wall", "", "double size = 2"), "wall"),
        (prim("class Cube fence"), "fence"),
        (prim("over blet", "", "bool botrail:conveyor:running = 0"), "blet"),
        (prim("def Scope group", "", MOVED, cube()), "group"),
        (prim("def Assembly group", "", MOVED, cube()), "group"),
        (prim("def Scope to", "BotrailSignalAPI", MOVED), "to"),
        (prim("def Xform wall", "", "double size = 2"), "wall"),
        (cube(order("xformOp:translate")), "crate"),
        # USD's own ClearXformOpOrder leaves these behind.
        (cube(MOVED, "double3 xformOp:scale = (2, 1, 1)"), "crate"),
        (cube(MOVED, "float xformOp:rotateZ = 90"), "crate"),
        (cube("double3 xformOp:translate = (1, 0, 0)", order("!resetXformStack!")), "crate"),
        (cube("float xformOp:rotateZ = 9", "quatf xformOp:orient = (0, 0, 0, 1)", order("xformOp:orient")), "crate"),
    ],
)
def test_a_slip_that_may_be_meant_is_a_warning_and_the_cell_bakes(opened, written, where):
    scene = opened(program(step(WAIT)), written)
    assert found(scene) == [("near-miss", where)]
    assert scene.simulate_sequence("p").duration == pytest.approx(0.5)


FOREIGN = {
    "namespaces": crate(
        *(f"float {name} = 1" for name in ("newton:mass", "omniphysics:mass", "retail:price", "monorail:axis:speed")),
        *(f"float {name} = 1" for name in ("acme:step:transition", "mjcArticulation:x", "physical:wear", "weight")),
    ),
    "schemas": crate(schemas="IsaacRobotAPI NewtonMassAPI MjcCollisionAPI OmniPhysicsBodyAPI MotionAPI AcmeStepAPI"),
    "types": "\n".join(
        prim(f"def {kind} {kind}", "", MOVED, "float radius = 1")
        for kind in ("OmniGraph", "IsaacContactSensor", "PhysxParticleSystem", "Lidar", "SphereLight", "RenderProduct")
    ),
    "words near a type": "\n".join(prim(f"def {kind} {kind}") for kind in ("Plant", "Zone", "Core", "Robot", "Tube")),
    "hanging overs": prim("over gone", "PhysicsRigidBodyAPI", MOVED, prim("over Mesh mesh", "MaterialBindingAPI")),
    "inherited class": prim("class Cube base") + "\n" + prim("def fence", arcs="inherits = </World/base>"),
    "class by its name": prim("class Cube _class_fence"),
    "class of another variant": prim("class Cube base")
    + "\n"
    + prim("def Xform v", "", 'variantSet "s" = {\n"a" (inherits = </World/base>) {\n}\n}', arcs='variantSets = "s"'),
    "referenced over": prim("over kit", "", cube()) + "\n" + prim("def a", arcs="references = </World/kit/crate>"),
    "prototypes": prim("over kit", "", cube())
    + "\n"
    + prim("def PointInstancer many", "", "rel prototypes = </World/kit/crate>"),
    "library of steps": prim("def Scope kit", "", step(WAIT), step(head="def Scope spare"))
    + "\n"
    + program(step(schemas="", arcs="references = </World/kit/wait>"), head="def Scope q"),
    "inactive": prim("over Cube fence", arcs="active = false"),
    "identity left out": crate("double3 xformOp:scale = (1, 1, 1)", "quatf xformOp:orient = (1, 0, 0, 0)"),
    "cleared transform": cube("double3 xformOp:translate = (1, 0, 0)", order()),
    "order of a stronger layer": prim("class Cube base", "", "float xformOp:rotateZ = 9", order("xformOp:rotateZ"))
    + "\n"
    + prim("def fence", "", MOVED, arcs="inherits = </World/base>"),
    "a note of a size": prim("def Xform mark", "", "custom double height = 2"),
    "light": prim("def SphereLight lamp", "", "double3 xformOp:translate = (1, 0, 0)"),
}


@pytest.mark.parametrize("case", FOREIGN)
def test_what_is_rightly_written_is_no_finding(opened, case):
    scene = opened(program(step(WAIT)), FOREIGN[case])
    # A deformable or a particle system is rightly written, and is not simulated.
    not_simulated = ["ignored-physics"] if case in ("namespaces", "schemas", "types") else []
    assert [code for code, _ in found(scene)] == not_simulated
    assert scene.simulate_sequence("p").duration == pytest.approx(0.5)


def test_none_of_nvidia_s_names_is_taken_for_a_slip(opened):
    try:
        files = metadata.files("physx-usd-schemas")
    except metadata.PackageNotFoundError:
        pytest.skip("the physx extra is not installed")
    layers = [Sdf.Layer.OpenAsAnonymous(str(file.locate())) for file in files if file.name == "generatedSchema.usda"]
    specs = [spec for layer in layers for spec in layer.rootPrims]
    assert "PhysxRigidBodyAPI" in [spec.name for spec in specs]
    prims = []
    for number, spec in enumerate(specs):
        lines = [f"custom int {name}" for name in list(spec.properties.keys()) if ":" in name]
        if spec.name.endswith("API"):
            prims.append(prim(f"def Xform n{number}", f"{spec.name} PhysicsMaterialAPI", *lines))
        else:
            prims.append(prim(f"def {spec.name} n{number}", "", *lines))
    slips = ("unknown-property", "unknown-schema", "unknown-prim-type", "near-miss")
    assert [finding for finding in opened(*prims).check().findings if finding.code in slips] == []


def test_what_follows_from_a_missing_reference_is_not_reported_again(opened, capfd):
    overrides = "double3 xformOp:scale = (2, 2, 2)", prim("over Cube belt", "BotrailConveyorAPI")
    scene = opened(prim("def Cube asset", "", *overrides, arcs="references = @./no.usda@"))
    assert found(scene) == [("missing-reference", "asset")]
    assert capfd.readouterr().err == ""


def test_an_op_that_an_asset_leaves_out_is_a_warning_and_one_that_the_cell_adds_is_an_error(opened, tmp_path):
    layer_file(tmp_path / "asset.usda", crate("double3 xformOp:scale = (2, 2, 2)"))
    arcs = "references = @./asset.usda@</World/crate>"
    assert found(opened(prim("def a", arcs=arcs))) == [("near-miss", "a")]
    assert ("bad-transform", "a") in found(opened(prim("def a", "", "float xformOp:rotateZ = 90", arcs=arcs)))


def test_a_note_of_a_size_hides_no_shape_that_is_written_as_a_group(opened):
    scene = opened(prim("def Xform mark", "", "custom double size = 2"), prim("def Xform wall", "", "double size = 2"))
    assert found(scene) == [("near-miss", "wall")]


def test_an_edit_to_one_variant_lets_the_other_bake(opened):
    variants = f'variantSet "s" = {{\n"a" {{\n{program(step(WAIT), head="def Scope q")}\n}}\n"b" {{\n}}\n}}'
    scene = opened(program(step(WAIT)), prim("def Xform v", "", variants, arcs='variantSets = "s"'))
    choice = scene.stage.GetPrimAtPath("/World/v").GetVariantSet("s")
    choice.SetVariantSelection("a")
    scene.sequence("q").step("more", [], bt.seq.elapsed(1))
    choice.SetVariantSelection("b")
    assert found(scene) == [("near-miss", "v/q")]
    assert scene.simulate_sequence("p").duration == pytest.approx(0.5)


@pytest.mark.parametrize("axis", ["z", "X"])
def test_an_up_axis_that_usd_lacks_is_a_warning(tmp_path, axis):
    layer_file(tmp_path / "asset.usda", cube())
    file = layer_file(tmp_path / "cell.usda", prim("def a", arcs="references = @./asset.usda@"))
    file.write_text(file.read_text().replace('upAxis = "Z"', f'upAxis = "{axis}"'))
    assert found(bt.Scene.open(file)) == [("unstated-units", "/")]


def test_a_slip_outside_the_cell_is_let_be(opened):
    scene = opened(prim("def Xform cell", "", prim("def cube inside")), prim("def cube outside"))
    scene.stage.GetRootLayer().defaultPrim = "/World/cell"
    assert found(scene) == [("unknown-prim-type", "cell/inside")]


def test_a_slip_inside_an_instance_is_found(opened, tmp_path):
    layer_file(tmp_path / "station.usda", program(step(WAIT, head="over wait")), prim("def cube fence"))
    scene = opened(prim("def st", arcs="references = @./station.usda@\ninstanceable = true"))
    assert sorted(found(scene)) == [("undefined-prim", "st/p/wait"), ("unknown-prim-type", "st/fence")]


@pytest.mark.parametrize(("left_out", "words"), [("metersPerUnit = 1", "centimetres"), ('upAxis = "Z"', "Y is")])
def test_unstated_units_are_a_warning(tmp_path, left_out, words):
    file = layer_file(tmp_path / "cell.usda")
    file.write_text(file.read_text().replace(left_out, ""))
    report = bt.Scene.open(file).check()
    assert report.ok
    assert [(finding.code, words in finding.message) for finding in report.findings] == [("unstated-units", True)]


def test_a_payload_is_a_warning_until_it_is_loaded(tmp_path):
    layer_file(tmp_path / "rack.usda", cube())
    file = layer_file(tmp_path / "cell.usda", prim("def rack", arcs="payload = @./rack.usda@"))
    scene = bt.Scene.open(Usd.Stage.Open(str(file), Usd.Stage.LoadNone))
    assert found(scene) == [("unloaded-payload", "rack")]
    assert scene.check().ok
    scene.stage.Load("/World/rack")
    assert found(scene) == []
