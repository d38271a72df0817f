"""The driver that keeps its world in a child process. It is for ovphysx 0.6, and runs on any version."""

import numpy as np
import pytest
from engines.test_lifecycle import pile
from engines.worlds import DT, at, move, part, run, slab

from botrail_usd.engines.physx.engine import PhysxEngine
from botrail_usd.engines.physx.remote import RemoteDriver
from botrail_usd.engines.registry import installed_engines
from botrail_usd.errors import BotrailError
from botrail_usd.folding.world import World

pytestmark = pytest.mark.skipif("physx" not in installed_engines(), reason="PhysX is not installed")


class RemoteEngine(PhysxEngine):
    def _driver_class(self):
        return RemoteDriver


def test_it_gives_the_same_to_the_bit_and_its_process_serves_the_next_world():
    bodies, robots = pile()
    world = World((*bodies, slab("kinematic", at(z=0.1), (0.5, 0.5, 0.02))), robots, ground=0.0)

    def end(engine_class):
        sim = engine_class(world, DT)
        child = getattr(sim._driver, "_child", None)
        sim.set_friction(5, 0.1)
        run(sim, 1.0, lambda t: move(sim, len(bodies), at(0.1 * t, z=0.1)))
        found = [sim.poses.tobytes(), *(array.tobytes() for array in (*sim.contacts(), *sim.joint_state(0)))]
        sim.close()
        return found, child

    first, second = end(RemoteEngine), end(RemoteEngine)
    assert first[0] == second[0] == end(PhysxEngine)[0]
    assert first[1] is second[1]


def test_an_error_in_the_child_is_raised_here_and_so_is_its_death():
    world = World((part(at(z=1.0)),))
    sim = RemoteEngine(world, DT)
    with pytest.raises(BotrailError, match="engine 'physx' failed: KeyError"):
        sim._driver.table("NO_SUCH_QUANTITY", [])
    sim._driver._child._process.kill()
    with pytest.raises(BotrailError, match="the process that runs ovphysx has ended"):
        sim.step()
    sim.close()
    sim = RemoteEngine(world, DT)
    sim.step()
    assert np.isfinite(sim.poses).all()
    sim.close()
