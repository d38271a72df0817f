"""Runs the engine suite inside a headless Isaac Sim. Start it with Isaac Sim's Python; arguments go to pytest."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    import pytest
    from isaacsim import SimulationApp

    # Isaac Sim would read them as its own.
    arguments, sys.argv[1:] = sys.argv[1:], []
    app = SimulationApp({"headless": True})
    os.environ["CELL_ENGINES"] = "isaacsim"
    status = int(pytest.main([str(Path(__file__).parent), "-k", "isaacsim", "-ra", *arguments]))
    app.close(exit_code=status)
    sys.exit(status)
