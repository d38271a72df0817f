"""`botrail-usd serve`."""

import signal
from pathlib import Path

from botrail_usd.cli.scenes import open_scene
from botrail_usd.engines.registry import choose_engine
from botrail_usd.folding.options import Physics
from botrail_usd.server.server import Server

_DEFAULT_PLUGINS = ["manual_move", "signals"]
_NO_CAP = 1e30
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_serve(
    stage: Path,
    urls: list[str] | None,
    programs: list[str] | None,
    engine: str | None,
    world: bool,
    plugins: list[str],
    stepped: bool,
    port: int,
    max_duration: float | None,
) -> None:
    physics = Physics(choose_engine(engine or "auto"), world=world) if engine or world else None
    scene = open_scene(stage, urls)
    live = scene.open_rollout(
        programs or scene.sequence_names,
        max_duration=_NO_CAP if max_duration is None else max_duration,
        physics=physics,
        plugins=plugins or _DEFAULT_PLUGINS,
    )
    with live:
        server = Server(live, port, stepped=stepped)
        # A handler lets the tick and its replies end, which a KeyboardInterrupt would cut short.
        handlers = {number: signal.signal(number, lambda *_: server.stop()) for number in _STOP_SIGNALS}
        try:
            host, port = server.address
            print(f"Serving {'stepped' if stepped else 'in real time'} on {host}:{port}", flush=True)
            server.run()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler or signal.SIG_DFL)
    print(f"Stopped at t = {live.t:.2f} s")
