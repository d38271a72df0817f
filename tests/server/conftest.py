from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from builders import cube, write
from serving import Client

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.server.server import Server


@pytest.fixture
def scene():
    scene = bt.Scene()
    cube(scene, "crate", (0, 0, 1))
    scene.define_signal("go")
    write(scene, seq.signal("go"))
    return scene


@pytest.fixture(params=[True, False], ids=["stepped", "real_time"])
def stepped(request):
    return request.param


@pytest.fixture
def serve(scene):
    """Starts a server on a thread. `connect()` gives a client of it, and `ended` is the future of its loop."""
    with ExitStack() as stack:

        def serve(stepped, plugins=("manual_move", "signals")):
            live = stack.enter_context(scene.open_rollout(["main"], plugins=plugins))
            server = Server(live, 0, stepped=stepped)
            server.ended = stack.enter_context(ThreadPoolExecutor(1)).submit(server.run)
            server.connect = lambda: stack.enter_context(closing(Client(server.address)))
            stack.callback(server.stop)
            return server

        yield serve
