import gc
import weakref

import pytest
from builders import belt_scene, cube, write

import botrail_usd as bt
from botrail_usd import seq

HOOKS = ("io_handler", "on_before_physics", "on_after_physics", "responses_handler")


def plugin(**hooks):
    return type("Mine", (bt.Plugin,), {name: staticmethod(hook) for name, hook in hooks.items()})()


def test_each_hook_runs_on_every_plugin_before_the_next():
    calls = []

    def probe(tag):
        return plugin(**{hook: lambda live, hook=hook: calls.append((hook, tag, live.t)) for hook in HOOKS})

    belt_scene().open_rollout([], dt=0.5, plugins=[probe("a"), probe("b")]).tick(2)
    times = dict(zip(HOOKS, (0, 0, 0.5, 0.5), strict=True))
    assert calls == [(hook, tag, start + times[hook]) for start in (0, 0.5) for hook in HOOKS for tag in "ab"]


def test_a_signal_set_before_the_physics_is_scanned_in_that_tick_of_a_bake():
    scene = belt_scene()
    scene.define_signal("go")
    write(scene, seq.signal("go"))
    press = plugin(on_before_physics=lambda live: live.set_signal("go", live.t > 0.095))
    assert scene.simulate_sequence("main", plugins=[press, "signals"]).duration == pytest.approx(0.11)


def test_a_physics_bake_shows_a_plugin_every_tick(world):
    scene, heights = bt.Scene(), []
    cube(scene, "crate", (0, 0, 5), dynamic=True, mass=1.0)
    watch = plugin(on_after_physics=lambda live: heights.append(live.object_pose("crate")[0][2]))
    timeline = scene.simulate_physics(0.2, physics=world(), plugins=[watch])
    assert heights == pytest.approx([timeline.object_pose("crate", 0.01 * k)[0][2] for k in range(1, 21)])
    assert heights[-1] < 4.85


@pytest.mark.parametrize(("hook", "t"), [*zip(HOOKS, ("0.03", "0.03", "0.04", "0.04"), strict=True)])
def test_an_exception_names_the_plugin_the_hook_and_the_time(hook, t):
    calls = iter(range(3, -1, -1))
    live = belt_scene().open_rollout([], plugins=[bt.Plugin(), plugin(**{hook: lambda live: 1 / next(calls)})])
    with pytest.raises(bt.BotrailError, match=f"plugin 'Mine' failed in {hook} at t = {t} s: ZeroDivision") as caught:
        live.tick(10)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert live.finish().duration == pytest.approx(float(t))


@pytest.mark.parametrize("method", ["tick", "run", "finish", "close"])
def test_a_hook_cannot_tick_or_end_its_rollout(method):
    def meddle(live):
        with pytest.raises(bt.BotrailError, match="hook cannot"):
            getattr(live, method)()

    live = belt_scene().open_rollout([], plugins=[plugin(on_before_physics=meddle)])
    live.tick(3)
    assert live.t == pytest.approx(0.03)


@pytest.mark.parametrize(
    ("plugins", "words"),
    [
        (["signal"], "did you mean 'signals'"),
        (["signals", "signals"], "listed twice"),
        ([bt.Plugin], "must be an instance"),
        (3, "must be an instance"),
        ({"signals"}, "not a set"),
    ],
)
def test_a_bad_choice_of_plugins_is_refused(plugins, words):
    with pytest.raises(bt.BotrailError, match=words):
        belt_scene().open_rollout([], plugins=plugins)


def test_another_package_registers_plugins(tmp_path, monkeypatch):
    info = tmp_path / "theirs-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    entries = "[botrail_usd.plugins]\nhalt = theirs:Halt\ngone = theirs:Gone\nodd = builtins:dict\n"
    (info / "entry_points.txt").write_text(entries)
    code = "import botrail_usd as bt\nclass Halt(bt.Plugin):\n    def io_handler(self, live): raise KeyError(1)\n"
    (tmp_path / "theirs.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    for name, words in {"halt": "failed in io_handler", "gone": "failed to load", "odd": "must be a subclass"}.items():
        with pytest.raises(bt.BotrailError, match=f"'{name}'.* {words}"):
            belt_scene().open_rollout([], plugins=[name]).tick()


def test_a_plugin_that_keeps_its_rollout_does_not_keep_it_alive():
    keeper = bt.Plugin()
    keeper.live = belt_scene().open_rollout([], plugins=[keeper])
    reference = weakref.ref(keeper.live)
    del keeper
    gc.collect()
    assert reference() is None
