import pytest
from engines.worlds import DT

from botrail_usd.engines.registry import open_engine
from botrail_usd.folding.world import World


@pytest.fixture
def load(engine):
    """Opens a world of the given bodies, with the ground at z = 0 unless told otherwise."""
    opened = []

    def open_world(*bodies, robots=(), ground=0.0, substeps=None, **options):
        if engine == "isaacsim" and opened:
            # It holds one world at a time.
            opened.pop().close()
        opened.append(open_engine(engine, World(bodies, tuple(robots), ground=ground, **options), DT, substeps))
        return opened[-1]

    yield open_world
    for sim in opened:
        sim.close()


@pytest.fixture
def many_worlds(engine):
    """For tests that open worlds side by side, or in a plain Python process."""
    if engine == "isaacsim":
        pytest.skip("Isaac Sim simulates one world, in its own process")
