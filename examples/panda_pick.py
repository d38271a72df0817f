"""A Panda picks a carton off a running belt and sets it on a pallet: kinematically, then under physics."""

from pathlib import Path

import pybullet_data

import botrail_usd as bt
from botrail_usd import seq

DOWN = (1.0, 0.0, 0.0, 0.0)
FINGER = "panda_finger_joint1"

panda = bt.Robot.from_urdf(Path(pybullet_data.getDataPath()) / "franka_panda" / "panda.urdf")
scene = bt.Scene(panda)
scene.set_joint_positions([0.0, -0.4, 0.0, -2.0, 0.0, 1.6, 0.8, 0.04])

scene.add_box("bed", size=(0.24, 1.6, 0.12), position=(0.5, 0.0, 0.06), color=(0.2, 0.2, 0.22))
scene.set_part("bed", category="conveyor")
scene.add_conveyor("belt", zone_position=(0.5, 0.0, 0.17), zone_size=(0.24, 1.6, 0.1), velocity=(0.0, 0.15, 0.0))
scene.add_box("carton", size=(0.04, 0.04, 0.04), position=(0.5, -0.6, 0.14), color=(0.7, 0.5, 0.25))
scene.add_beam_sensor("eye", frm=(0.35, -0.225, 0.14), to=(0.65, -0.225, 0.14), watch=["carton"])
scene.add_box("pallet", size=(0.3, 0.3, 0.06), position=(-0.1, 0.5, 0.03), color=(0.6, 0.45, 0.3))

# The pick is taught on a carton that stands at the beam; tracking adds the belt's motion.
over = panda.ik((0.5, -0.25, 0.26), DOWN, seed=scene.joint_positions).q
grip = panda.ik((0.5, -0.25, 0.145), DOWN, seed=over).q
scene.add_segment("to_belt", goal=over)
scene.add_segment("to_pallet", position=(-0.1, 0.5, 0.25), quaternion=DOWN)
scene.add_segment("to_pallet", kind="cartesian_line", position=(-0.1, 0.5, 0.087), quaternion=DOWN)

arm = panda.joint_names[:7]
cycle = scene.sequence("cycle")
cycle.step("approach", [seq.motion("to_belt")])
cycle.step("wait", transition=seq.signal("eye"))
cycle.step("descend", [seq.track("carton"), seq.ramp(dict(zip(arm, grip, strict=False)), 0.7)])
cycle.step("close", [seq.ramp({FINGER: 0.021}, 0.3)])
cycle.step("lift", [seq.attach("carton"), seq.ramp(dict(zip(arm, over, strict=False)), 0.7)])
cycle.step("carry", [seq.untrack(), seq.motion("to_pallet")])
cycle.step("release", [seq.detach("carton"), seq.ramp({FINGER: 0.04}, 0.3)])

for physics in (None, bt.Physics(world=True, settle=2.0)):
    timeline = scene.simulate_sequence("cycle", physics=physics)
    x, y, z = timeline.object_pose("carton", timeline.duration)[0]
    print(f"{timeline.physics or 'kinematic':10} {timeline.cycle_time:.2f} s, carton at ({x:.3f}, {y:.3f}, {z:.3f})")
timeline.export_usd("panda_pick_bake.usdc")
