import math

import numpy as np
import pytest
from builders import FINGER, above, arm_scene, bake, belt_scene, cube, write

import botrail_usd as bt
from botrail_usd import seq

G = 9.81
MASS, LEVER, INERTIA, PART, REACH, HEIGHT = 2.0, 0.4, 0.03, 1.5, 0.8, 2.0
PART_INERTIA = PART * 0.1**2 / 6
URDF = f"""<robot name="boom">
  <link name="post">
    <inertial><mass value="3"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="arm">
    <inertial><origin xyz="{LEVER} 0 0"/><mass value="{MASS}"/>
      <inertia ixx="0.01" iyy="{INERTIA}" izz="{INERTIA}" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0.6 0 0"/><geometry><sphere radius="0.05"/></geometry></collision>
  </link>
  <joint name="hinge" type="revolute"><parent link="post"/><child link="arm"/><axis xyz="0 1 0"/>
    <limit lower="-4" upper="4" effort="60" velocity="20"/></joint>
</robot>"""


@pytest.fixture
def boom(tmp_path):
    """A level arm along X that turns about Y, away from the origin, and perhaps with a part at its end."""

    def build(holding=False):
        (tmp_path / "boom.urdf").write_text(URDF)
        scene = bt.Scene(bt.Robot.from_urdf(tmp_path / "boom.urdf"), base_position=(3.0, -2.0, HEIGHT))
        if holding:
            cube(scene, "part", (3.0 + REACH, -2.0, HEIGHT), dynamic=True, mass=PART)
            scene.attach("part", "arm")
        return scene

    return build


def observe(scene, physics, ticks, *kinds, programs=(), **options):
    live = scene.open_rollout(list(programs), physics=physics)
    obs = live.observables(kinds, **options)
    live.tick(ticks, observables=obs)
    return live, obs


def wrench(obs, name="boom/arm"):
    return obs.body_parent_f[obs.body_names.index(name)]


def rows(obs):
    names = [*obs.body_names, "ground"]
    pairs = obs.contact_bodies[: obs.contact_count]
    return {(names[a], names[b]): force for (a, b), force in zip(pairs, obs.contact_f.copy(), strict=False)}


def stack():
    scene = bt.Scene()
    cube(scene, "low", (0, 0, 0.05), dynamic=True, mass=3.0)
    cube(scene, "top", (0, 0, 0.15), dynamic=True, mass=1.0)
    return scene


@pytest.mark.parametrize("part", [0.0, PART])
def test_wrenches_match_statics(boom, world, part):
    _, obs = observe(boom(bool(part)), world(powered=True), 100, "body_parent_f")
    assert wrench(obs) == pytest.approx((0, 0, (MASS + part) * G, 0, -part * G * (REACH - LEVER), 0), abs=0.05)
    moment = (MASS * LEVER + part * REACH) * G
    assert wrench(obs, "boom/post") == pytest.approx((0, 0, (3 + MASS + part) * G, 0, -moment, 0), abs=0.05)
    assert not part or not wrench(obs, "part").any()


@pytest.mark.parametrize("part", [0.0, PART])
def test_wrenches_match_a_swing(boom, world, part):
    scene, turn, duration = boom(bool(part)), 2.0, 1.0
    write(scene, 0.5, ([seq.ramp({"hinge": turn}, duration)], 2.0))
    live, obs = observe(scene, world(), 50, "body_parent_f", programs=["main"])
    live.tick(15)
    first, second = MASS * LEVER + part * REACH, INERTIA + MASS * LEVER**2 + bool(part) * PART_INERTIA + part * REACH**2
    for _ in range(7):
        live.tick(9)
        live.tick(observables=obs)
        s = (live.t - live.dt / 2 - 0.5) / duration
        angle, rate, gain = turn * (3 * s**2 - 2 * s**3), turn * 6 * (s - s**2), turn * (6 - 12 * s)
        out, on = np.array([math.cos(angle), 0, -math.sin(angle)]), np.array([-math.sin(angle), 0, -math.cos(angle)])
        force = first * (gain * on - rate**2 * out) + (0, 0, (MASS + part) * G)
        torque = np.array([0, second * gain - first * G * math.cos(angle), 0]) - np.cross(LEVER * out, force)
        assert wrench(obs)[:3] == pytest.approx(force, abs=0.02 * np.linalg.norm(force))
        assert wrench(obs)[3:] == pytest.approx(torque, abs=0.2)


def test_a_prop_takes_its_share_of_a_limp_arm(boom, world):
    scene = boom()
    cube(scene, "prop", (3.6, -2.0, HEIGHT - 0.1), dynamic=False)
    _, obs = observe(scene, world(powered=False), 100, "body_parent_f", "contact_f")
    propped = MASS * G * LEVER / 0.6
    assert rows(obs)["prop", "boom/arm"][2] == pytest.approx(-propped, rel=0.02)
    assert wrench(obs)[2] == pytest.approx(MASS * G - propped, abs=0.2)
    assert wrench(obs)[4] == pytest.approx((MASS * G - propped) * LEVER, abs=0.1)


def test_a_push_on_a_link_loads_its_joint(boom, world):
    live, obs = observe(boom(), world(powered=True), 1, "body_parent_f")
    for _ in range(60):
        live.apply_force("boom/arm", (0.0, 7.0, 0.0))
        live.tick(observables=obs)
    assert wrench(obs)[:3] == pytest.approx((0, -7.0, MASS * G), abs=0.05)


def test_a_carried_robot_feels_its_carrier_start(boom, world):
    scene = boom()
    cube(scene, "sled", (3.0, -2.0, 0.5))
    scene.add_linear_axis("rail", ["sled"], (0, 1, 0), 0.2, (0.0, 1.0), stops={"home": 0.0, "far": 1.0})
    scene.mount_robot("rail")
    write(scene, 0.5, ([seq.move_to("rail", "far")], 1.0))
    live, obs = observe(scene, world(powered=True), 40, "body_parent_f", programs=["main"])
    impulse = 0.0
    for _ in range(60):
        live.tick(observables=obs)
        impulse += wrench(obs)[1] * live.dt
    assert impulse == pytest.approx(MASS * 0.2, rel=0.01)
    assert wrench(obs)[:3] == pytest.approx((0, 0, MASS * G), abs=0.05)


def test_a_floating_base_has_no_parent_and_falls_weightless(boom, world):
    scene = boom()
    scene.set_robot_physics(floating=True)
    _, obs = observe(scene, world(powered=True), 20, "body_parent_f")
    assert obs.body_parent_f == pytest.approx(np.zeros((2, 6)), abs=0.05)


def test_a_part_held_by_friction_loads_the_arm(world):
    scene = arm_scene()
    scene.set_gripper_drive(max_force=20.0)
    grip = above(0.5, 0.0, 0.3)
    scene.set_joint_positions([*grip[:7], 0.02])
    cube(scene, "carton", (0.5, 0.0, 0.303), side=0.04, dynamic=True, mass=0.3)
    write(scene, ([seq.ramp({FINGER: 0.015}, 0.02), seq.attach("carton")], 2.0), name="hold")
    _, obs = observe(scene, world(), 100, "body_parent_f", programs=["hold"])
    assert wrench(obs, "panda/panda_link1")[:3] == pytest.approx((0, 0, (15.06 + 0.3) * G), abs=0.3)


def test_a_panda_s_joints_carry_what_is_beyond_them(world):
    scene = arm_scene()
    _, obs = observe(scene, world(powered=True), 100, "body_parent_f")
    assert wrench(obs, "panda/panda_link1")[:3] == pytest.approx((0, 0, 15.06 * G), abs=0.3)
    assert wrench(obs, "panda/panda_leftfinger")[:3] == pytest.approx((0, 0, 0.1 * G), abs=0.02)


@pytest.mark.parametrize("substeps", [None, 3, 4])
def test_sleepers_keep_their_forces_even_if_nobody_watched(world, substeps):
    live = stack().open_rollout([], physics=world(substeps=substeps))
    live.tick(300)
    obs = live.observables({"contact_f", "body_awake"})
    live.tick(observables=obs)
    assert not obs.body_awake.any()
    assert list(rows(obs)) == [("ground", "low"), ("low", "top")]
    assert obs.contact_f[:2, 2] == pytest.approx((-4 * G, -G), rel=0.02)
    assert obs.body_parent_f is None


def test_falling_asleep_between_substeps_leaves_no_dip(world):
    live, obs = observe(stack(), world(substeps=4), 15, "contact_f")
    for _ in range(150):
        live.tick(observables=obs)
        assert obs.contact_f[0, 2] == pytest.approx(-4 * G, rel=0.05)


def test_a_plugin_that_adds_a_body_ends_the_ticking_but_not_the_rollout():
    class Feeder(bt.Plugin):
        def on_before_physics(self, live):
            if round(live.t / live.dt) == 3:
                live.add_box("late", size=(0.1, 0.1, 0.1), position=(2, 0, 1), mass=0.5)
                live.update()

    live = stack().open_rollout([], physics=bt.Physics("bullet", world=True), plugins=[Feeder()])
    with pytest.raises(bt.BotrailError, match="added or removed"):
        live.tick(10, observables=live.observables({"contact_f"}))
    live.tick()
    assert live.t == pytest.approx(0.05)


def test_rows_of_pairs_that_part_are_cleared(world):
    live, obs = observe(stack(), world(), 300, "contact_f", "body_awake")
    buffer = obs.contact_f
    live.set_pose("top", (0, 0, 5.0))
    live.tick(20, observables=obs)
    assert list(rows(obs)) == [("ground", "low")]
    assert obs.contact_f is buffer
    assert buffer[0, 2] == pytest.approx(-3 * G, rel=0.02)
    assert not buffer[1:].any()
    assert obs.body_awake[live.body_names.index("top")]


def test_a_belt_is_reported_as_its_bed(world):
    scene = belt_scene()
    scene.set_physics("box", dynamic=True, mass=2.0)
    _, obs = observe(scene, world(), 100, "contact_f", "body_awake")
    assert list(rows(obs)) == [("bed", "box")]
    assert obs.contact_f[0] == pytest.approx((0, 0, -2 * G), abs=0.3)
    assert obs.body_awake.all()


def test_overflow_stands_until_it_is_reset(world):
    live = stack().open_rollout([], physics=world())
    live.tick(50)
    obs = live.observables({"contact_f"}, contact_capacity=1)
    live.tick(5, observables=obs)
    assert (obs.contact_count, obs.contact_dropped, obs.contact_high_water, obs.contact_kept_high_water) == (1, 5, 2, 1)
    live.set_pose("top", (0, 0, 5.0))
    live.tick(5, observables=obs)
    assert obs.overflow
    obs.reset()
    live.tick(observables=obs)
    assert (obs.overflow, obs.contact_high_water) == (False, 1)


def test_compliant_contacts_are_counted(world):
    scene = stack()
    scene.set_physics("top", contact_stiffness=2e4, contact_damping=200.0)
    _, obs = observe(scene, world(), 100, "compliant_contact_count")
    assert obs.compliant_contact_count == 1


def test_a_restore_keeps_observables_and_new_bodies_do_not(boom, world):
    live, obs = observe(boom(True), world(powered=True), 50, "body_parent_f")
    snapshot = live.snapshot()
    live.tick(5)
    live.restore(snapshot)
    live.tick(30, observables=obs)
    assert wrench(obs)[2] == pytest.approx((MASS + PART) * G, rel=0.01)
    live.add_box("late", size=(0.1, 0.1, 0.1), position=(0, 0, 1), mass=0.5)
    with pytest.raises(bt.BotrailError, match=r"added or removed.*'late'"):
        live.tick(observables=obs)
    obs = live.observables({"body_parent_f"})
    live.tick(30, observables=obs)
    assert wrench(obs)[2] == pytest.approx((MASS + PART) * G, rel=0.01)
    live.remove("late")
    with pytest.raises(bt.BotrailError, match=r"added or removed.*'late'"):
        live.tick(observables=obs)


def test_watching_changes_nothing(boom, world):
    watched, _ = observe(boom(True), world(record_loads=True), 40, "body_parent_f", "contact_f", "body_awake")
    plain = boom(True).open_rollout([], physics=world())
    plain.tick(40)
    assert np.array_equal(watched.body_poses(), plain.body_poses())


def test_bad_requests_are_refused():
    live = stack().open_rollout([], physics=bt.Physics("bullet"))
    with pytest.raises(bt.BotrailError, match="contact_f"):
        live.observables({"contact_force"})
    with pytest.raises(bt.BotrailError, match="contact_capacity"):
        live.observables({"contact_f"}, contact_capacity=-1)
    with pytest.raises(bt.BotrailError, match=r"live\.observables"):
        live.tick(observables={"contact_f"})
    with pytest.raises(bt.BotrailError, match="physics="):
        stack().open_rollout([], physics=None).observables({"contact_f"})


def test_a_bake_gives_peak_loads_against_caps(boom, world):
    timeline = bake(boom(), ([seq.ramp({"hinge": -0.5}, 2.0)], 2.0), physics=world(record_loads=True))
    (load,) = timeline.joint_loads()
    holding = MASS * G * LEVER
    assert (load["joint"], load["cap"], load["capped_s"]) == ("hinge", 60.0, 0.0)
    assert holding < load["peak"] < 1.5 * holding
    assert holding < load["peak_torque"] < 1.5 * holding
    assert MASS * G < load["peak_force"] < 1.5 * MASS * G
    assert load["utilization"] == load["peak"] / 60.0
    assert load["time"] < 0.5


def test_an_overloaded_joint_is_at_its_cap(boom, world):
    scene = boom()
    scene.set_robot_physics(max_force=5.0)
    (load,) = bake(scene, 0.3, physics=world(powered=True, record_loads=True)).joint_loads()
    assert load["utilization"] == pytest.approx(1.0, abs=0.02)
    assert load["capped_s"] > 0.25


def test_loads_that_were_not_recorded_are_refused(boom):
    with pytest.raises(bt.BotrailError, match="record_loads=True"):
        bake(boom(), 0.1, physics=bt.Physics("bullet", world=True)).joint_loads()
    with pytest.raises(bt.BotrailError, match="not simulated"):
        bake(boom(), 0.1, physics=bt.Physics("bullet", record_loads=True)).joint_loads()
