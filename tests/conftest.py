import os
from pathlib import Path

import pytest
from kernel_caches import delete_stale_caches

import botrail_usd as bt
from botrail_usd.engines.registry import installed_engines

# CI names both engines, so that a missing one fails there instead of going untested.
ENGINES = os.environ["CELL_ENGINES"].split(",") if os.environ.get("CELL_ENGINES") else installed_engines()

# Those in viewers need usdview and a browser; `make test-viewers` installs them and names the folder.
# Those in plc/real need clients from Debian and npm; `make test-plc` does the same for them.
collect_ignore = ["viewers", "plc/real"]


def pytest_configure(config):
    # Under xdist only the controller does this, before it starts the workers.
    if not hasattr(config, "workerinput"):
        delete_stale_caches(Path(bt.__file__).parent)


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def world(engine):
    return lambda **options: bt.Physics(engine, world=True, **options)


@pytest.fixture
def declared(engine):
    return lambda **options: bt.Physics(engine, **options)


@pytest.fixture(params=[None, *ENGINES])
def any_physics(request):
    """Kinematic, and then each engine."""
    return request.param and bt.Physics(request.param, world=True)
