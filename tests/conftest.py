import os

import pytest

import botrail_usd as bt
from botrail_usd.engines.registry import installed_engines

# CI names both engines, so that a missing one fails there instead of going untested.
ENGINES = os.environ["CELL_ENGINES"].split(",") if os.environ.get("CELL_ENGINES") else installed_engines()

# These need usdview and a browser; `make test-viewers` installs them and names the folder.
collect_ignore = ["viewers"]


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def world(engine):
    return lambda **options: bt.Physics(engine, world=True, **options)


@pytest.fixture
def declared(engine):
    return lambda **options: bt.Physics(engine, **options)
