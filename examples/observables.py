"""Weighs a stack and a robot through their contacts and joints, then checks a move against the servos' caps."""

from pathlib import Path

import pybullet_data

import botrail_usd as bt
from botrail_usd import seq

panda = bt.Robot.from_urdf(Path(pybullet_data.getDataPath()) / "franka_panda" / "panda.urdf")
scene = bt.Scene(panda, base_position=(0.0, 0.0, 0.003))
scene.set_joint_positions([0.0, -0.4, 0.0, -2.0, 0.0, 1.6, 0.8, 0.04])
for name, height, mass in (("crate", 0.1, 5.0), ("carton", 0.3, 2.0)):
    scene.add_box(name, (0.2, 0.2, 0.2), (1.5, 0.0, height))
    scene.set_physics(name, dynamic=True, mass=mass)

with scene.open_rollout([], physics=bt.Physics(world=True, powered=True)) as live:
    obs = live.observables({"body_parent_f", "contact_f", "body_awake"})
    live.tick(150, observables=obs)
    names = [*live.body_names, "ground"]  # so that -1 is the ground
    for (first, second), force in zip(obs.contact_bodies[: obs.contact_count], obs.contact_f, strict=False):
        print(f"{names[first]} gets {force[2]:+.1f} N upwards from {names[second]}")
    print("asleep:", *(name for name, awake in zip(live.body_names, obs.body_awake, strict=True) if not awake))
    print(f"the first joint carries {obs.body_parent_f[names.index('panda/panda_link1'), 2]:.1f} N")

scene.sequence("reach").step("out", [seq.ramp({"panda_joint2": 0.6, "panda_joint4": -1.0}, 1.0)])
timeline = scene.simulate_sequence("reach", physics=bt.Physics(world=True, record_loads=True))
for load in timeline.joint_loads():
    print(f"{load['joint']:20}{load['peak']:6.1f} of {load['cap']:3.0f} at t = {load['time']:.2f} s")
