"""Repeatability, silence and closing."""

import gc
import os
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
from engines.worlds import DT, X, arm, at, part, run

from botrail_usd.engines.registry import open_engine
from botrail_usd.folding.world import World

PILE = """
import sys
from engines.test_lifecycle import pile
from engines.worlds import DT, run
from botrail_usd.engines.registry import open_engine
from botrail_usd.folding.world import World

bodies, robots = pile()
sim = open_engine(sys.argv[1], World(bodies, robots, ground=0.0), DT)
run(sim, 1.5)
open(sys.argv[2], "wb").write(sim.poses[4:].tobytes())
sim.close()
"""


def pile():
    links, made = arm(at(-0.5), powered=False)
    return (*links, *(part(at(0.03 * i, 0.02 * (i % 3), 0.7 + 0.15 * i, X, 0.1 * i)) for i in range(12))), (made,)


@pytest.mark.usefixtures("many_worlds")
def test_engines_open_at_once_repeat_each_other_to_the_bit(load):
    bodies, robots = pile()
    first, second = (load(*bodies, robots=robots) for _ in range(2))
    for _ in range(150):
        first.step()
        second.step()
        assert all(a.tobytes() == b.tobytes() for a, b in zip(first.contacts(), second.contacts(), strict=True))
    assert first.poses.tobytes() == second.poses.tobytes()
    assert first.poses[4:, 2].max() < 0.7


@pytest.mark.usefixtures("many_worlds")
@pytest.mark.slow
def test_another_process_repeats_to_the_bit_and_prints_nothing(load, engine, tmp_path):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", PILE, engine, str(tmp_path / "poses")]
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    bodies, robots = pile()
    sim = load(*bodies, robots=robots)
    run(sim, 1.5)
    assert sim.poses[4:].tobytes() == (tmp_path / "poses").read_bytes()


@pytest.mark.usefixtures("many_worlds")
def test_closing_twice_leaves_other_engines_running(load):
    first = load(part(at(z=1.0)))
    first.close()
    second = load(part(at(z=1.0)))
    first.close()
    run(second, 0.2)
    assert second.poses[0, 2] < 0.85


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="lists the open file descriptors")
@pytest.mark.slow
def test_two_hundred_engines_leave_nothing_behind(engine):
    def open_and_close():
        sim = open_engine(engine, World((part(at(z=0.05)),), ground=0.0), DT)
        sim.step()
        assert len(sim.contacts().forces) == 1
        sim.close()
        return weakref.ref(sim)

    def census():
        gc.collect()
        native = sum(str(type(each).__module__).startswith(("ovphysx", "ovstage")) for each in gc.get_objects())
        bullet = sys.modules.get("pybullet")
        clients = sum(bullet.isConnected(client) for client in range(1024)) if bullet else 0
        return native, clients, len(list(Path("/dev/fd").iterdir()))

    open_and_close()
    before = census()
    closed = [open_and_close() for _ in range(200)]
    assert all(now <= then for now, then in zip(census(), before, strict=True))
    assert not any(reference() for reference in closed)


def test_an_empty_world_steps(load):
    sim = load(ground=None)
    sim.step()
    assert sim.poses.shape == (0, 7)
    assert [array.shape for array in sim.contacts()] == [(0, 2), (0, 3), (0, 3)]
