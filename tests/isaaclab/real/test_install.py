"""botrail_usd, installed by the commands in the docs into a throw-away overlay of the Isaac Lab environment."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
COMMANDS = re.search(r"```sh\n(.*?)```", (ROOT / "docs/isaac-sim.md").read_text(), re.DOTALL)[1]

BAKE = """
import json, sys
import botrail_usd as bt

scene = bt.Scene.open(sys.argv[1])
plan = scene.simulate_sequences(scene.sequence_names)
bake = scene.simulate_sequences(scene.sequence_names, physics=bt.Physics(world=True, settle=1.0))
bake.export_usd("bake.usdc")
ends = [list(map(float, run.object_pose("carton", t)[0])) for run, t in ((plan, 0), (plan, 1e3), (bake, 1e3))]
print(json.dumps([bt.__file__, bake.physics, *ends]))
"""

FALL = """
import botrail_usd as bt
import warp

scene = bt.Scene()
scene.add_box("box", (0.1, 0.1, 0.1), (0, 0, 9))
earlier = scene.open_rollout([], physics=bt.Physics(world=True))

warp.init()
if not warp.is_cuda_available():
    cpu = warp.get_device("cpu")
    cpu.pinned_allocator = cpu.default_allocator

import isaaclab.sim as sim_utils
from isaaclab.app import launch_simulation
from isaaclab.assets import RigidObject, RigidObjectCfg
from isaaclab_ov.physics import OvPhysxCfg
from pxr import UsdGeom, UsdPhysics

cfg = sim_utils.SimulationCfg(dt=0.01, device="cpu", physics=OvPhysxCfg())
with launch_simulation(cfg):
    sim = sim_utils.SimulationContext(cfg)
    prim = UsdGeom.Cube.Define(sim.stage, "/World/Cube").GetPrim()
    UsdPhysics.RigidBodyAPI.Apply(prim)
    UsdPhysics.CollisionAPI.Apply(prim)
    cube = RigidObject(RigidObjectCfg(prim_path="/World/Cube", spawn=None))
    sim.reset()
    speeds = []
    for _ in range(51):
        sim.step()
        cube.update(0.01)
        speeds.append(float(cube.data.root_lin_vel_w.torch[0, 2]))
    print("gained", speeds[-1] - speeds[0])
    for live in (earlier, scene.open_rollout([], physics=bt.Physics(world=True))):
        live.tick(50)
        print("gained", live.body_velocities()[0, 2])
"""

# Between them, these use each call that differs between the versions of ovphysx, and each kind of edit.
ENGINE_TESTS = [
    "tests/engines/test_movers.py",
    "tests/engines/test_resetting.py",
    "tests/engines/test_compliance.py::test_a_body_sinks_by_its_weight_over_the_stiffness",
    "tests/engines/test_lifecycle.py::test_engines_open_at_once_repeat_each_other_to_the_bit",
]


class Overlay:
    """A venv that sees every package of Isaac Lab's environment, and takes all that is installed."""

    def __init__(self, folder):
        self.folder = folder
        subprocess.run([os.environ["ISAACLAB_PYTHON"], "-m", "venv", "--system-site-packages", folder], check=True)
        self.before = self.packages()
        self.run("bash", "-ec", COMMANDS, cwd=ROOT)

    def run(self, *command, cwd=None):
        environment = os.environ | {"PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        result = subprocess.run(command, cwd=cwd or self.folder, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def packages(self):
        return set(self.run("python", "-m", "pip", "list", "--format=freeze").split())


@pytest.fixture(scope="module")
def overlay(tmp_path_factory):
    if not os.environ.get("ISAACLAB_PYTHON"):
        pytest.skip("needs Isaac Lab: make test-isaaclab")
    return Overlay(tmp_path_factory.mktemp("overlay"))


def test_the_commands_name_every_dependency_but_usd_and_pybullet():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = re.search(r'--constraint "\$pins" (.*)', COMMANDS)[1].split()
    assert set(listed) == {re.match(r"[\w-]+", requirement)[0] for requirement in needed} - {"usd-core", "pybullet"}


def test_no_package_of_isaac_lab_is_replaced(overlay):
    assert overlay.before < overlay.packages()
    report = json.loads(overlay.run("botrail-usd", "doctor", "--json"))
    assert [provider.split()[0] for provider in report["usd"]["providers"]] == ["usd-exchange"]
    assert (report["auto"], report["schemas"]["state"], report["warnings"]) == ("physx", "registered", [])
    assert report["versions"]["ovphysx"].startswith("0.6.")
    assert "pip install pybullet" in report["engines"]["bullet"]["problem"]


def test_the_pick_cell_bakes(overlay):
    package, engine, start, planned, baked = json.loads(
        overlay.run("python", "-c", BAKE, ROOT / "stages/pick_cell.usda")
    )
    assert Path(package).is_relative_to(overlay.folder)
    assert engine == "physx"
    assert planned != pytest.approx(start, abs=0.2)
    assert baked == pytest.approx(planned, abs=0.01)
    assert (overlay.folder / "bake.usdc").stat().st_size > 0


def test_isaac_lab_still_steps_with_rollouts_open_in_its_process(overlay):
    gained = re.findall(r"^gained (\S+)", overlay.run("python", "-c", FALL), re.MULTILINE)
    assert list(map(float, gained)) == pytest.approx([-9.81 * 0.5] * 3, rel=0.01)


def test_asking_for_pybullet_says_how_to_get_it(overlay):
    command = f"botrail-usd bake '{ROOT}/stages/arm.usda' --engine bullet --world --out arm.usdc 2>&1; test $? != 0"
    assert "pip install pybullet" in " ".join(overlay.run("bash", "-c", command).split())


def test_the_engine_holds_on_the_ovphysx_of_isaac_lab(overlay):
    overlay.run("python", "-m", "pip", "install", "pytest")
    tests = [f"{ROOT}/{test}" for test in ENGINE_TESTS]
    overlay.run("env", "CELL_ENGINES=physx", "python", "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests)
