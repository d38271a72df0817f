"""Batched commands, plugins and seeds."""

import numpy as np
import pytest
from builders import belt_scene
from gantries import gantry, over_a_blank

import botrail_usd as bt
from botrail_usd import seq


class Counter(bt.Plugin):
    def on_after_physics(self, live):
        self.count = getattr(self, "count", 0) + 1
        live.fire(seq.assign("count", self.count))


def drawing_scene():
    scene = bt.Scene()
    scene.define_variable("first")
    scene.define_variable("later")
    program = scene.sequence("main")
    program.step("a", [seq.assign("first", seq.expr("uniform(0, 1)"))], seq.elapsed(0.05))
    program.step("b", [seq.assign("later", seq.expr("uniform(0, 1)"))])
    return scene


@pytest.mark.parametrize("exact", [True, False])
def test_each_copy_keeps_its_seed_through_a_reset(exact):
    with drawing_scene().open_batch(3, ["main"], seed=5) as batch:
        early = batch.snapshot(0)
        batch.tick(10)
        first = batch.variable("first")
        later = batch.variable("later")
        assert len({*first, *later}) == 6
        batch.reset(exact=exact)
        batch.tick(10)
        assert (batch.variable("first") == first).all()
        assert (batch.variable("later") == later).all()
        batch.reset(snapshot=early, exact=exact)
        batch.tick(10)
        assert (batch.variable("first") == first[0]).all()
        assert (batch.variable("later") == later).all()


def test_each_chosen_copy_takes_its_row(tmp_path):
    with gantry(tmp_path, (0, 0, 0.5)).open_batch(3) as batch:
        batch.command_positions(np.array([[0.2, 0, 0.5], [0.1, 0, 0.5]]), ids=[2, 0])
        batch.command_velocities({"y": [0.5]}, ids=np.array([False, True, False]))
        batch.tick(20)
        assert batch.joint_positions() == pytest.approx(np.array([[0.1, 0, 0.5], [0, 0.1, 0.5], [0.2, 0, 0.5]]))
        batch.set_joint_state({"z": [1, 2, 3]})
        assert batch.joint_positions()[:, 2].tolist() == [1, 2, 3]
        batch.reset(batch.joint_positions()[:, 2] > 1.5)
        assert batch.t.tolist() == [0.2, 0, 0]


def test_actions_signals_and_poses():
    scene = belt_scene(running=False)
    scene.define_signal("flag")
    with scene.open_batch(2) as batch:
        batch.set_pose("box", [(1, 0, 0.55), (2, 0, 0.55)])
        batch.fire(seq.start("belt"), ids=[1])
        batch.set_signal("flag", np.array([True, False]))
        batch.tick(100)
        assert batch.body_poses()[:, batch.body_names.index("box"), 0] == pytest.approx([1, 2.5])
        assert batch.holds(seq.signal("flag")).tolist() == [True, False]


def test_each_copy_gets_its_own_friction(tmp_path, world):
    scene = over_a_blank(tmp_path)
    scene.set_physics("table", friction=0.2)
    with scene.open_batch(2, physics=world(powered=True)) as batch:
        batch.set_physics("blank", friction=[0.1, 0.9])
        for copy in batch:
            copy.set_velocity("blank", (0.5, 0, 0))
        batch.tick(100)
        slippery, rough = batch.body_poses()[:, batch.body_names.index("blank"), 0]
        assert slippery > 2 * rough > 0
        batch.reset(exact=False)
        assert batch.body_poses()[:, batch.body_names.index("blank"), 0] == pytest.approx(0)


def test_bad_rows_are_named(tmp_path):
    with gantry(tmp_path).open_batch(2) as batch:
        with pytest.raises(bt.BotrailError, match="a row for each of the 2 chosen copies"):
            batch.command_positions([0, 0, 0.5])
        with pytest.raises(bt.BotrailError, match="names a copy twice"):
            batch.command_positions([[0, 0, 0.5]] * 2, ids=[1, 1])
        with pytest.raises(bt.BotrailError, match="1 flags, and the batch has 2"):
            batch.reset([True])
        with pytest.raises(bt.BotrailError, match="copy 0: 9 is outside the limits of x"):
            batch.command_positions({"x": [9, 0.1]})
        batch.tick(10)
        assert batch.joint_positions()[:, 0] == pytest.approx([0, 0.1])


@pytest.mark.parametrize("plugins", [[Counter, "signals"], Counter, lambda index: [Counter()]])
def test_each_copy_has_its_own_plugins(plugins):
    scene = bt.Scene()
    scene.define_variable("count")
    with scene.open_batch(2, plugins=plugins) as batch:
        batch.tick(3)
        assert batch.variable("count").tolist() == [3, 3]


def test_one_plugin_for_several_copies_is_refused():
    with pytest.raises(bt.BotrailError, match="'Counter' is one instance for several copies"):
        bt.Scene().open_batch(2, plugins=[Counter()])
