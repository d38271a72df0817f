"""The studio's bake, and what it shows of the programs and the ports."""

from xml.etree import ElementTree

import pytest
from gantries import through_a_fence
from studio_cells import HTML, STAGES, belt_cell, crate_cell, stuck_cell

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.live import run_quietly
from botrail_usd.api.scene.base import document_of
from botrail_usd.api.timeline import bake_of
from botrail_usd.cell.programs import Step
from botrail_usd.reports.diagrams.ladder import ladder_svg
from botrail_usd.reports.diagrams.sfc import sfc_svg
from botrail_usd.reports.diagrams.wording import leaf_texts
from botrail_usd.usd.stage.watching import WatchedStage
from botrail_usd.viewer.content.workspace import Workspace
from botrail_usd.viewer.panels.logic import io_rows
from botrail_usd.viewer.playback.player import Player, RunChoice
from botrail_usd.viewer.playback.tool_drag import ToolDrag
from botrail_usd.viewer.view3d.highlight import things_named
from botrail_usd.viewer.view3d.tool_path import tool_pieces

CELLS = ["pick_cell", "warehouse", "indexing_line", "lift", "production_line", "shared_zone"]


def player_of(scene, physics=None, max_duration=60.0, live_from=None):
    shown = Workspace(WatchedStage(document_of(scene))).shown
    ports = [row["name"] for row in io_rows(shown.cell)]
    return Player(shown, RunChoice(scene.sequence_names, physics, max_duration, live_from), ports)


def baked(scene, **options):
    player = player_of(scene, **options)
    player.bake_for(1e6)
    return player


@pytest.mark.parametrize("stage", CELLS)
def test_it_bakes_as_a_bake_does_and_its_log_misses_no_change(stage):
    scene = bt.Scene.open(STAGES / f"{stage}.usda")
    player = player_of(scene)
    every_tick = [player._log._read()]
    while not player._has_ended():
        player._tick()
        every_tick.append(player._log._read())
    player.bake_for(1e6)
    plain = bake_of(run_quietly(scene.open_rollout(scene.sequence_names, max_duration=60), to_cap=True)).recording
    assert (player.recording.spans, player.recording.lanes) == (plain.spans, plain.lanes)
    assert player.recording.production.is_timed == plain.production.is_timed
    for tick, state in enumerate(every_tick):
        player.seek(tick * 0.01)
        assert player.logic() == state, tick


def test_it_bakes_as_a_bake_does_under_physics(world):
    scene = bt.Scene.open(STAGES / "pick_cell.usda")
    plain = scene.simulate_sequence("cycle", physics=world(settle=1.0))
    player = baked(scene, physics=world(settle=1.0))
    player.close()
    assert (player.recording.spans, player.recording.duration) == (plain.step_spans, plain.duration)


def test_each_part_of_a_transition_holds_from_its_own_time():
    scene = belt_cell()
    program = scene.sequence("watch")
    program.step("both", transition=seq.all_of(seq.elapsed(0.5), seq.signal("eye")), timeout=5, on_timeout="last")
    program.step("last", transition=seq.elapsed(1))
    player = baked(scene)
    holding = []
    for t in (0.49, 0.5, 1.99, 2.0):
        player.seek(t)
        holding.append(player.logic().programs["watch"].holding)
    assert holding == [(False, False, False), (True, False, False), (True, False, False), (False,)]


def test_a_step_is_shown_that_a_later_program_s_signal_led_to():
    scene = bt.Scene()
    scene.define_signal("go")
    first = scene.sequence("first")
    first.step("wait", transition=seq.signal("go"))
    first.step("work", transition=seq.elapsed(2))
    second = scene.sequence("second")
    second.step("rest", transition=seq.elapsed(1))
    second.step("tell", [seq.set_signal("go")])
    player = baked(scene)
    player.seek(1.5)
    assert player.logic().programs["first"].step.name == "work"


@pytest.mark.parametrize(
    ("options", "parts"),
    [({}, 1), ({"timeout": 5, "on_timeout": "reach"}, 2), ({"transition": seq.elapsed(seq.expr("1 + 1"))}, 1)],
)
def test_a_step_that_fails_as_it_begins_is_shown_with_nothing_holding(options, parts):
    scene = bt.Scene(bt.Robot.from_usd(STAGES / "arm.usda"))
    scene.add_segment("far", position=(9, 0, 0), quaternion=(0, 0, 0, 1))
    scene.sequence("main").step("reach", [seq.motion("far")], **options)
    player = baked(scene)
    assert isinstance(player.bake_error, bt.PlanningError)
    status = player.logic().programs["main"]
    assert (status.step.name, status.has_failed, status.holding) == ("reach", True, (False,) * parts)


def test_a_part_that_cannot_be_worked_out_does_not_hold():
    scene = stuck_cell()
    scene.sequence("ratio").step("wait", transition=seq.all_of(seq.signal("permit"), seq.expr("10 / count > 2")))
    assert baked(scene, max_duration=1).logic().programs["ratio"].holding == (False, False)


def test_the_end_of_a_physics_bake_can_be_seen_after_the_world_has_run_on(world):
    player = baked(crate_cell(), physics=world())
    player.is_playing = True
    while player.moment().t < 1.5:
        player.advance(0.1)
    player.seek(1.0)
    assert (player.is_live, player.moment().t) == (False, 1.0)
    player.close()


def test_an_error_in_the_live_world_is_shown_where_it_came():
    scene = stuck_cell()
    program = scene.sequence("late")
    program.step("rest", transition=seq.elapsed(2))
    program.step("divide", [seq.assign("count", "1 / (count - count)")])
    player = baked(scene, max_duration=1, live_from=0.5)
    player.is_playing = True
    while player.is_playing:
        player.advance(0.1)
    assert (player.moment().t, player.logic().programs["late"].step.name) == (2.0, "divide")


def test_under_physics_a_dragged_tool_hits_the_ground_and_a_falling_one_has_a_path(world):
    scene = bt.Scene(bt.Robot.from_usd(STAGES / "arm.usda"))
    scene.set_joint_positions([0, 0.9, 0.6, 0, 1.2, 0, 0.02])
    scene.sequence("main").step("rest", transition=seq.elapsed(0.3))
    player = baked(scene, physics=world(powered=False))
    player.close()
    assert len(tool_pieces(player.recording)[0]) > 20
    drag = ToolDrag(player.recording, scene.robot_names[0], 0.0)
    assert drag.collisions == []
    while drag.tool[2] > -0.05 and not drag.miss:
        drag.drag_to(drag.tool - (0, 0, 0.02, 0, 0, 0, 0))
    assert "the ground" in [other for _, other in drag.collisions]


def test_loops_and_steps_of_one_name_have_bits_of_their_own():
    scene = bt.Scene()
    outer = scene.sequence("main").repeat(2)
    outer.repeat(3).step("work")
    outer.step("work")
    ladder = ElementTree.fromstring(ladder_svg(document_of(scene).reader.cell.programs["main"]))
    labels = {"count of repeat_0 #1", "count of repeat_0 #2", "(end of repeat_0 #2)", "work #1", "work #2"}
    assert labels <= set(ladder.itertext())


def test_a_signal_is_forced_only_in_the_live_world_which_outlasts_the_cap():
    with pytest.raises(bt.BotrailError, match="only in the live world"):
        baked(stuck_cell(), max_duration=3).force("permit", True)
    player = baked(stuck_cell(), max_duration=3, live_from=1.0)
    player.is_playing = True
    while player.moment().t < 5:
        player.advance(0.1)
    player.force("permit", True)
    player.advance(0.02)
    assert player.error is None and player.logic().programs["unload"].step.name == "go"
    player.seek(2.0)
    assert player.logic().programs["unload"].step.name == "ask"


def test_a_dragged_tool_takes_its_load_along_and_that_collides():
    scene = bt.Scene.open(STAGES / "pick_cell.usda")
    recording = baked(scene).recording
    carton = recording.fold.body_names.index("carton")
    drag = ToolDrag(recording, "arm", 6.1)
    height = drag.moment.poses[carton, 2]
    assert drag.collisions == []
    for _ in range(16):
        drag.drag_to(drag.tool - (0, 0, 0.01, 0, 0, 0, 0))
    assert drag.miss is None
    assert drag.moment.poses[carton, 2] == pytest.approx(height - 0.16, abs=1e-3)
    assert any(own == "carton" and other.startswith("conveyor/") for own, other in drag.collisions)
    drag.drag_to(drag.tool + (5, 0, 0, 0, 0, 0, 0))  # noqa: RUF005
    assert "mm" in drag.miss


def test_an_incident_names_what_is_lit(tmp_path):
    scene = through_a_fence(tmp_path)
    shown = Workspace(WatchedStage(document_of(scene))).shown
    (incident,) = baked(scene).recording.incidents
    hand, fence = things_named(shown, [incident.a, incident.b])
    assert [mesh.name for each in (hand, fence) for mesh in shown.meshes_of(each)] == ["bot/hand", "fence"]
    assert [each.kind for each in things_named(shown, ["bot/x", "ground", None])] == ["link"]


def branching_cell():
    scene = stuck_cell()
    program = scene.sequence(HTML)
    loop = program.loop(until=seq.expr("count > 3"))
    choice = loop.select("choose")
    choice.when(seq.any_of(seq.rising("eye"), seq.all_of(seq.signal("ready"), seq.elapsed(1)))).step(f"{HTML}\x07")
    choice.otherwise().step("wait", transition=seq.signal("permit", False), timeout=2, on_timeout="choose")
    return scene


@pytest.mark.parametrize("draw", [sfc_svg, ladder_svg])
@pytest.mark.parametrize("stage", [*CELLS, None])
def test_a_diagram_has_each_step_with_each_part_of_its_transition(draw, stage):
    scene = bt.Scene.open(STAGES / f"{stage}.usda") if stage else branching_cell()
    for program in document_of(scene).reader.cell.programs.values():
        picture = ElementTree.fromstring(draw(program))
        assert {element.tag.partition("}")[2] for element in picture.iter()} <= {
            "svg",
            "title",
            "g",
            "rect",
            "text",
            "polyline",
        }
        for row, item in enumerate(program.items):
            if isinstance(item, Step):
                leaves = [
                    int(leaf.get("data-leaf")) for leaf in picture.iterfind(f".//*[@data-row='{row}']//*[@data-leaf]")
                ]
                assert leaves == list(range(len(leaf_texts(item)))), item.path
