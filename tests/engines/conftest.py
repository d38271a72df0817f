import pytest
from engines.worlds import DT

from botrail_usd.engines.registry import open_engine
from botrail_usd.folding.world import World


@pytest.fixture
def load(engine):
    """Opens a world of the given bodies, with the ground at z = 0 unless told otherwise."""
    opened = []

    def open_world(*bodies, robots=(), ground=0.0, substeps=None, **options):
        opened.append(open_engine(engine, World(bodies, tuple(robots), ground=ground, **options), DT, substeps))
        return opened[-1]

    yield open_world
    for sim in opened:
        sim.close()
