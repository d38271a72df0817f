"""Random paths under random limits, measured by differences of their samples and held against toppra and Pinocchio."""

import sys
from dataclasses import dataclass

import numpy as np
import pinocchio
import pytest
from moves import BENT, peak, run, six_axis, tool_points, tool_rate, trajectory_of

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.motion import link_rates

SEEDS = range(12)
DT = 0.001
WITHIN = 1.01


@dataclass
class Case:
    scene: bt.Scene
    limits: dict
    corners: list
    blends: list


def random_case(folder, seed, *, jerks=False, blends=True, **caps):
    """Two to four joint moves, lines and arcs."""
    rng = np.random.default_rng(seed)
    scene = six_axis(folder)
    limits = {"velocities": rng.uniform(1, 5, 6), "accelerations": np.exp(rng.uniform(1, 4, 6))}
    if jerks:
        limits["jerks"] = limits["accelerations"] / rng.uniform(0.02, 0.3, 6)
    scene.set_robot_limits(**limits)
    case = Case(scene, limits, [], [])
    here = np.array(scene.robot.fk(BENT)[0])
    for _ in range(rng.integers(2, 5)):
        goal = BENT + rng.uniform(-0.35, 0.35, 6)
        position, quaternion = scene.robot.fk(goal)
        kind = str(rng.choice(["joint", "cartesian_line", "arc"]))
        blend = float(rng.choice([0.0, 0.003, 0.03, 0.3])) * blends
        place = {"goal": goal} if kind == "joint" else {"position": position, "quaternion": quaternion}
        if kind == "arc":
            place["via"] = (here + position) / 2 + np.cross(position - here, rng.uniform(-0.2, 0.2, 3))
        scene.add_segment("m", kind=kind, blend=blend, **place, **caps)
        here = np.array(position)
        case.corners.append(here)
        case.blends.append(blend)
    return case


def dense(trajectory, dt=DT):
    return trajectory.sample(np.arange(-3 * dt, trajectory.duration + 4 * dt, dt))


def assert_within(q, limits, dt=DT):
    for order, key in enumerate(("velocities", "accelerations", "jerks"), start=1):
        if key in limits:
            assert (peak(q, order, dt) / limits[key]).max() <= WITHIN, key


@pytest.mark.parametrize("jerks", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_joint_limit_is_passed(tmp_path, seed, jerks):
    case = random_case(tmp_path, seed, jerks=jerks)
    assert_within(dense(trajectory_of(run(case.scene))), case.limits)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_cap_on_the_tool_is_passed(tmp_path, seed):
    rng = np.random.default_rng(seed)
    speed, acceleration, turn_speed = rng.uniform([0.1, 0.5, 0.3], [0.8, 5, 2])
    caps = {"speed": speed, "acceleration": acceleration, "turn_speed": turn_speed, "speed_fraction": 0.5}
    case = random_case(tmp_path, seed, jerks=seed % 2, acceleration_fraction=0.7, **caps)
    trajectory = trajectory_of(run(case.scene))
    q = dense(trajectory)
    poses = np.array([np.concatenate(case.scene.robot.fk(each)) for each in q[::2]])
    assert tool_rate(poses[:, :3], 1, 2 * DT).max() <= speed * WITHIN
    assert tool_rate(poses[:, :3], 2, 2 * DT).max() <= acceleration * WITHIN
    assert 2 * tool_rate(poses[:, 3:], 1, 2 * DT).max() <= turn_speed * WITHIN
    assert_within(q, case.limits | {"velocities": case.limits["velocities"] / 2})
    assert_within(q, {"accelerations": case.limits["accelerations"] * 0.7})


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_a_blended_path_leaves_the_exact_one_only_within_its_radius(tmp_path, seed):
    from scipy.spatial import KDTree

    def points(case, count):
        trajectory = trajectory_of(run(case.scene))
        q = trajectory.sample(np.linspace(0, trajectory.duration, count))
        return link_rates.tool_points(trajectory.limits.kinematics, q)

    case = random_case(tmp_path, seed, jerks=seed % 2)
    blended = points(case, 5000)
    off_the_path = KDTree(points(random_case(tmp_path, seed, jerks=seed % 2, blends=False), 100_000)).query(blended)[0]
    to_corners = np.linalg.norm(blended[:, None] - case.corners, axis=2)
    is_inside = (to_corners[:, :-1] <= case.blends[:-1]).any(axis=1)
    assert off_the_path[~is_inside].max() < 1e-4
    assert (to_corners.min(axis=0) <= np.maximum([*case.blends[:-1], 0.0], 1e-4)).all()


def toppra_time(path, constraints):
    import toppra

    breaks = np.append(0.0, path.lengths.cumsum())

    class SamePath(toppra.interpolator.AbstractGeometricPath):
        dof = path.coefficients.shape[2]
        path_interval = np.array([0.0, 1.0])

        def __call__(self, s, order=0):
            along = np.atleast_1d(s) * breaks[-1]
            pieces = (np.searchsorted(breaks, along, side="right") - 1).clip(0, len(path.lengths) - 1)
            values = path.at(pieces, (along - breaks[pieces]) / path.lengths[pieces], order) * breaks[-1] ** order
            return values if np.ndim(s) else values[0]

    cells = max(2000 // len(path.lengths), 100)
    grid = np.interp(np.arange(len(path.lengths) * cells + 1) / cells, np.arange(len(breaks)), breaks / breaks[-1])
    solver = toppra.algorithm.TOPPRA(constraints, SamePath(), gridpoints=grid, solver_wrapper="seidel")
    speeds = solver.compute_parameterization(0, 0)[1]
    return (2 * np.diff(grid) / (speeds[:-1] + speeds[1:])).sum()


def joint_constraints(limits):
    from toppra import constraint

    return [
        constraint.JointVelocityConstraint(limits["velocities"]),
        constraint.JointAccelerationConstraint(limits["accelerations"], constraint.DiscretizationType.Collocation),
    ]


needs_toppra = pytest.mark.skipif(sys.platform != "linux", reason="toppra has wheels only for Linux")


@needs_toppra
@pytest.mark.parametrize("seed", SEEDS)
def test_the_time_is_that_of_toppra(tmp_path, seed):
    case = random_case(tmp_path, seed)
    trajectory = trajectory_of(run(case.scene))
    optimum = sum(toppra_time(each.path, joint_constraints(case.limits)) for each in trajectory.runs)
    assert trajectory.duration == pytest.approx(optimum, rel=0.03)


@needs_toppra
@pytest.mark.parametrize("seed", SEEDS[:3])
def test_efforts_are_kept_to_as_pinocchio_works_them_out(tmp_path, seed):
    from toppra import constraint

    case = random_case(tmp_path, seed)
    efforts = np.array([12.0, 95.0, 40.0, 3.5, 4.0, 1.2])
    case.limits["accelerations"] *= 10
    case.scene.set_robot_limits(efforts=efforts, **case.limits)
    case.scene.set_robot_physics(armature=0.1)
    model = pinocchio.buildModelFromUrdf(str(tmp_path / "bot.urdf"))
    data = model.createData()

    def torques(q, velocity, acceleration):
        return pinocchio.rnea(model, data, q, velocity, acceleration) + 0.1 * acceleration

    trajectory = trajectory_of(run(case.scene))
    q = dense(trajectory)
    states = zip(q[1:-1], (q[2:] - q[:-2]) / (2 * DT), np.diff(q, 2, axis=0) / DT**2, strict=True)
    assert 0.99 < np.abs([torques(*state) / efforts for state in states]).max() <= WITHIN
    bounds = constraint.JointTorqueConstraint(torques, np.outer(efforts, [-1, 1]), np.zeros(6))
    optimum = sum(toppra_time(each.path, [*joint_constraints(case.limits), bounds]) for each in trajectory.runs)
    assert trajectory.duration == pytest.approx(optimum, rel=0.03)


@pytest.mark.parametrize("seed", SEEDS)
def test_very_high_jerk_limits_cost_little_time(tmp_path, seed):
    case = random_case(tmp_path, seed, blends=False)
    unlimited = trajectory_of(run(case.scene)).duration
    case.scene.set_robot_limits(jerks=case.limits["accelerations"] * 1e4)
    assert trajectory_of(run(case.scene)).duration == pytest.approx(unlimited, rel=0.02)


@pytest.mark.parametrize("jerks", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_halts_and_overrides_keep_to_the_path_and_the_limits(tmp_path, seed, jerks):
    from scipy.spatial import KDTree

    case = random_case(tmp_path, seed, jerks=jerks, acceleration=6.0)
    planned = trajectory_of(run(case.scene))
    guard = case.scene.sequence("guard")
    actions = [None, seq.halt(), seq.resume(), seq.set_override(0.4), seq.set_override(1), seq.halt(), seq.resume()]
    for index, wait in enumerate(np.random.default_rng(seed).uniform(0.02, 0.3, 7) * planned.duration):
        guard.step(f"g{index}", [actions[index]] if index else [], seq.elapsed(wait))
    timeline = case.scene.simulate_sequences(["main", "guard"], dt=0.002)
    q = timeline.to_arrays()["commanded/bot"]
    assert_within(q, case.limits, 0.002)
    assert tool_rate(tool_points(timeline), 2, 0.002).max() <= 6.0 * WITHIN
    assert KDTree(dense(planned, planned.duration / 1e5)).query(q)[0].max() < 2e-4
    assert q[-1].tolist() == planned.goal.tolist()
    assert timeline.step_span("s0").duration > planned.duration
