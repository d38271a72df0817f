"""An engine may leave an idle robot out of its step, and nothing may show for it."""

import numpy as np
import pytest
from builders import arm_scene

import botrail_usd as bt

DISTURBANCES = {
    "a command": lambda live, link: live.command_velocities(np.eye(len(live.joint_positions()))[1] * -0.5),
    "a blow": lambda live, link: live.apply_force(link, (0, 3000, 0)),
    "a part put into it": lambda live, link: live.set_pose("box", live.body_poses()[live.body_names.index(link), :3]),
    "a far part that falls fast": lambda live, link: live.set_velocity("box", (0, 0, -20)),
}


def disturbed_after(ticks, disturb, engine):
    scene = arm_scene()
    # On its end stop, a finger's load could be borne by the stop or by the servo.
    scene.set_joint_positions([*scene.joint_positions[:-1], 0.03])
    scene.add_box("box", (0.02, 0.02, 0.02), (3, 3, 0.01))
    with scene.open_rollout([], physics=bt.Physics(engine, world=True, powered=True, record_loads=True)) as live:
        live.tick(ticks)
        # A restored robot starts awake.
        snapshot, runs = live.snapshot(), []
        for _ in range(2):
            disturb(live, f"{scene.robot_names[0]}/{scene.robot.link_names[4]}")
            live.tick(10)
            runs.append((live.joint_positions(), [row["peak"] for row in live.finish().joint_loads()]))
            live.restore(snapshot)
    return runs


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_robot_that_has_idled_moves_and_is_loaded_as_one_that_has_just_been_restored(name, engine):
    (idled, idled_loads), (fresh, fresh_loads) = disturbed_after(300, DISTURBANCES[name], engine)
    assert idled == pytest.approx(fresh, abs=2e-3)
    assert idled_loads == pytest.approx(fresh_loads, rel=0.05, abs=0.5)
