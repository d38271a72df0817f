import os

import pytest

from botrail_usd.engines.registry import installed_engines

# CI names both engines, so that a missing one fails there instead of going untested.
ENGINES = os.environ["CELL_ENGINES"].split(",") if os.environ.get("CELL_ENGINES") else installed_engines()


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param
