from contextlib import ExitStack, closing

import pytest
from plc_clients import Master, small_cell

import botrail_usd as bt


@pytest.fixture
def scene():
    return small_cell()


@pytest.fixture
def serve(scene):
    """Serves the scene in the background. `master()` of the result gives a Modbus client."""
    with ExitStack() as stack:

        def serve(**options):
            served = stack.enter_context(bt.serve(scene, **{"modbus": 0, "record": True, "block": False} | options))
            served.master = lambda: stack.enter_context(closing(Master(scene, served.modbus_address)))
            return served

        yield serve
