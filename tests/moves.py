"""A six-axis arm, and ways to look at how a robot moved."""

import numpy as np
from urdf_parts import joint, link, load, urdf

import botrail_usd as bt
from botrail_usd.api.timeline import bake_of

BENT = [0.0, 0.4, 0.3, 0.0, 0.9, 0.0]
INERTIA = '<inertia ixx=".02" iyy=".03" izz=".04" ixy=".002" ixz="0" iyz=".003"/>'


def six_axis(folder, start=BENT, *, j6=6.0):
    """The robot `bot`, with masses and no shapes. Its wrist is singular where j5 is zero."""
    places = ["0 0 .35", ".05 0 .05", "0 0 .55", ".15 0 .05", ".35 0 0", ".07 0 0"]
    axes = ["0 0 1", "0 1 0", "0 1 0", "1 0 0", "0 1 0", "1 0 0"]
    ranges = [3.0, 1.8, 2.6, 3.2, 2.2, j6]
    parts = [link("l0"), link("flange"), joint("bolt", "l6", "flange", ".05 .02 0", kind="fixed")]
    for n, (place, axis, most) in enumerate(zip(places, axes, ranges, strict=True), start=1):
        parts.append(
            link(f"l{n}", more=f'<inertial><origin xyz=".04 .01 .06"/><mass value="{7 - n}"/>{INERTIA}</inertial>')
        )
        limits = f'lower="{-most}" upper="{most}" effort="900" velocity="3"'
        parts.append(joint(f"j{n}", f"l{n - 1}", f"l{n}", place, axis, limits=limits))
    scene = bt.Scene(load(folder, urdf(*parts)))
    scene.set_joint_positions(list(start))
    return scene


def run(scene, *motions, **options):
    """Bakes the motions in turn; by default the one named `m`."""
    if "main" in scene.sequence_names:
        scene.remove_sequence("main")
    program = scene.sequence("main")
    for index, motion in enumerate(motions or ["m"]):
        program.step(f"s{index}", [bt.seq.motion(motion)])
    return scene.simulate_sequence("main", **options)


def trajectory_of(timeline):
    return bake_of(timeline).recording.motions[0].trajectory


def peak(rows, order, dt):
    """For each column, the greatest derivative of this order."""
    return np.abs(np.diff(rows, order, axis=0)).max(axis=0) / dt**order


def tool_rate(points, order, dt):
    """The length of the points' derivative of this order, at each."""
    return np.linalg.norm(np.diff(points, order, axis=0), axis=1) / dt**order


def tool_points(timeline):
    return timeline.to_arrays()["tool_pose/bot"][:, :3]
