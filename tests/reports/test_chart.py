import subprocess
import sys
import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from builders import bake, belt_scene, cube, write
from matplotlib.backends.backend_agg import FigureCanvasAgg

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.checks.findings import CheckReport, finding_of
from botrail_usd.folding.plan import PhysicsPlan
from botrail_usd.reports.chart_rows import Row, by_station, chart_rows
from botrail_usd.tables import html

MARKUP = "<b>x<b><img src=x onerror=alert(1)>"


def flagged(name="flag", step="hold"):
    """The signal is on from 1 s to 3 s of 4 s."""
    scene = bt.Scene()
    scene.define_signal(name)
    program = scene.sequence("main")
    program.step("wait", transition=seq.elapsed(1.0))
    program.step(step, [seq.set_signal(name)], seq.elapsed(2.0))
    program.step("drop", [seq.set_signal(name, False)])
    program.step("rest", transition=seq.elapsed(1.0))
    return scene


def texts(figure):
    return {text.get_text() for text in figure.axes[0].texts}


def test_a_signal_is_drawn_at_the_pixels_of_its_times():
    timeline = flagged().simulate_sequence("main")
    figure = timeline.plot()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = np.asarray(canvas.buffer_rgba())[..., :3]
    left, right = figure.axes[0].bbox.intervalx
    is_signal = (image == (0xD1, 0x60, 0x7A)).all(axis=2)
    lit = np.flatnonzero(is_signal[is_signal.sum(axis=1).argmax()])
    expected = left + (right - left) * np.array(timeline.signal("flag").high_spans()[0]) / timeline.duration
    assert (lit[0], lit[-1] + 1) == pytest.approx(expected, abs=1.5)


def test_a_step_of_no_duration_is_a_tick_without_a_label():
    timeline = flagged().simulate_sequence("main")
    figure = timeline.plot()
    assert texts(figure) == {"main", "flag", "wait", "hold", "rest"}
    [tick] = figure.axes[0].collections[1].get_segments()
    assert tick[:, 0] == pytest.approx(timeline.step_span("drop").start)


def test_a_window_shows_its_own_steps():
    figure = flagged().simulate_sequence("main").plot(start=1.5, end=2.5)
    assert figure.axes[0].get_xlim() == (1.5, 2.5)
    assert texts(figure) == {"main", "flag", "hold"}
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", [MARKUP, r"$\nonsense$ & co", "搬送ベルト"])
def test_names_stay_text(name, tmp_path, caplog):
    timeline = flagged(name, name + "!").simulate_sequence("main")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        timeline.plot(tmp_path / "chart.svg").savefig(tmp_path / "chart.png")
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    assert {name, name + "!"} <= set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())


def test_the_command_writes_the_same_bytes_in_another_process(tmp_path):
    flagged().save(tmp_path / "cell.usda")
    script = "import sys; from botrail_usd.cli.main import app; app(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", script, "bake", "cell.usda", "--chart", "theirs.svg"]
    assert "matplotlib.pyplot" not in subprocess.check_output(command, cwd=tmp_path, text=True).split()
    timeline = flagged().simulate_sequence("main")
    timeline.plot(tmp_path / "plain.png")
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black", "savefig.bbox": "tight"}):
        timeline.plot(tmp_path / "ours.svg")
        timeline.plot(tmp_path / "styled.png")
    assert (tmp_path / "ours.svg").read_bytes() == (tmp_path / "theirs.svg").read_bytes()
    assert (tmp_path / "styled.png").read_bytes() == (tmp_path / "plain.png").read_bytes()


@pytest.mark.parametrize(
    ("name", "window", "words"),
    [
        ("chart.pdf", {}, r"\.svg or \.png"),
        ("chart.svg", {"start": 2, "end": 1}, "start before the end"),
        ("chart.svg", {"start": 9}, "within the bake"),
        ("chart.svg", {"end": float("nan")}, "plot: end"),
    ],
)
def test_a_refusal_writes_nothing(name, window, words, tmp_path):
    with pytest.raises(bt.BotrailError, match=words):
        flagged().simulate_sequence("main").plot(tmp_path / name, **window)
    assert not list(tmp_path.iterdir())


def test_a_bake_of_no_duration_has_a_chart():
    assert texts(bake(bt.Scene(), ([], None)).plot()) == {"main"}


def test_a_bake_with_no_rows_has_a_chart():
    scene = bt.Scene()
    cube(scene, "box", (0, 0, 0.05))
    figure = scene.simulate_physics(0.1, physics=bt.Physics("bullet")).plot()
    assert figure.axes[0].get_xlim() == pytest.approx((0.0, 0.1))


def test_each_program_has_its_own_steps():
    scene = belt_scene()
    write(scene, 0.1, name="a")
    write(scene, 0.1, 0.2, name="ab")
    rows = chart_rows(scene.simulate_sequences(["a", "ab"])._recording)
    assert [(row.name, [span.name for span in row.spans]) for row in rows[:2]] == [("a", ["s0"]), ("ab", ["s0", "s1"])]


@pytest.mark.parametrize(
    ("programs", "lanes", "expected"),
    [
        (
            "st10/run st2/run line",
            "st2/eye st10/eye go",
            {"": "line go", "st2": "st2/run st2/eye", "st10": "st10/run st10/eye"},
        ),
        ("east west", "west_go east_go", {"east": "east east_go", "west": "west west_go"}),
        ("main", "s1_a s2_a s1_b s2_b", {"": "main", "s1": "s1_a s1_b", "s2": "s2_a s2_b"}),
        ("main", "gate gate/open lift lift/up", {"": "main gate gate/open lift lift/up"}),
    ],
)
def test_rows_group_by_station(programs, lanes, expected):
    rows = [Row(name, "program", []) for name in programs.split()] + [Row(name, "signal", []) for name in lanes.split()]
    groups = [(station, " ".join(row.name for row in members)) for station, members in by_station(rows).items()]
    assert groups == list(expected.items())


def test_tables_show_names_as_text():
    scene = flagged(MARKUP, MARKUP)
    cube(scene, MARKUP, (0, 0, 0.05))
    for result in (
        scene.simulate_sequence("main"),
        scene.physics_plan(),
        PhysicsPlan("world", [], [MARKUP]),
        CheckReport([finding_of("overlap", MARKUP, "it overlaps")]),
        scene.compare(["main"], engines=["bullet"]),
    ):
        page = ElementTree.fromstring(f"<div>{result._repr_html_()}</div>")
        assert MARKUP in [cell.text for cell in page.iter("td")]


def test_a_long_table_is_cut_short():
    page = ElementTree.fromstring(html.table("", ["n"], ([str(n)] for n in range(5000))))
    assert [cell.text for cell in page.iter("td")] == [*map(str, range(200)), "… and 4,800 more"]


def test_the_title_has_the_cycle_time():
    assert flagged().simulate_sequence("main").plot().texts[0].get_text() == "Cycle time 4.00 s  ·  kinematic"
