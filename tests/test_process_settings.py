"""Settings of the whole process are the user's. Each test has a process of its own, as libraries start only once."""

import subprocess
import sys
import textwrap

import pytest
from numba import njit

import botrail_usd.geometry.pose_kernels  # noqa: F401
from botrail_usd.engines.registry import installed_engines

CELL = """
import botrail_usd as bt
scene = bt.Scene()
scene.add_cylinder("can", 0.05, 0.1, (0, 0, 0.2))
scene.add_box("pusher", (0.1, 0.1, 0.1), (1, 0, 0.2))
scene.add_linear_axis("slide", ["pusher"], (1, 0, 0), 0.5, (0, 1))
scene.sequence("push").step("out", [bt.seq.move_to("slide", 0.1)], bt.seq.device_done("slide"))
"""


def run_silently(script):
    done = subprocess.run([sys.executable, "-c", CELL + textwrap.dedent(script)], capture_output=True, text=True)
    errors = done.stderr.replace("Compiling kernels; later runs start faster.\n", "")
    assert (done.returncode, done.stdout, errors) == (0, "", "")


@pytest.mark.slow
def test_a_bake_and_its_chart_leave_the_settings_as_they_were(engine):
    run_silently(f"""
        import gc, logging, signal, sys, warnings
        import matplotlib.figure, numpy

        def settings():
            return (
                list(warnings.filters), logging.root.level, list(logging.root.handlers), dict.copy(matplotlib.rcParams),
                numpy.geterr(), gc.get_threshold(), signal.getsignal(signal.SIGINT), sys.getrecursionlimit(),
            )

        # Libraries add filters for their own warnings as they are imported, which a kinematic bake gets done.
        scene.simulate_sequence("push")
        before = settings()
        scene.simulate_sequence("push", physics=bt.Physics({engine!r}, world=True)).plot()
        assert settings() == before
    """)


@pytest.mark.skipif("physx" not in installed_engines(), reason="PhysX is not installed")
def test_the_last_physx_world_to_close_restores_the_settings():
    run_silently("""
        import ovphysx, warp
        from ovphysx.types import GlobalConfigKey as Key

        def settings():
            keys = Key.NUM_THREADS, Key.COLLISION_CYLINDER_CUSTOM_GEOMETRY, Key.DEFAULT_LOG_OUTPUT
            return [ovphysx.get_global_config(key) for key in keys]

        ovphysx.set_global_config(Key.NUM_THREADS, 3)
        ovphysx.set_global_config(Key.COLLISION_CYLINDER_CUSTOM_GEOMETRY, False)
        level = warp.config.log_level
        for _ in range(2):
            first, second = (scene.open_rollout(["push"], physics=bt.Physics("physx", world=True)) for _ in range(2))
            first.close()
            second.tick(5)
            assert settings() == [0, True, False]
            assert warp.config.log_level == level
            second.close()
            assert settings() == [3, False, True]
    """)


def test_the_compile_notice_leaves_other_kernels_alone(caplog):
    function = eval("lambda: 1", {})
    assert function.__module__ is None
    assert njit(function)() == 1
    assert caplog.messages == []
