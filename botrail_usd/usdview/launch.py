"""Finds usdview, and starts it with the schemas and the plugin."""

import os
import shutil
import subprocess
from pathlib import Path

from botrail_usd.errors import BotrailError
from botrail_usd.files import bundled

_PLUGIN = Path(__file__).parent / "plugin"


def find_usdview(named: Path | None, stage: Path) -> Path:
    if found := shutil.which(named or "usdview"):
        return Path(found).resolve()
    fault = f"{named}: not a program" if named else "usdview is not on PATH, and pip does not ship it"
    raise BotrailError(
        f"{fault}. To get usdview:\n"
        "    micromamba create -p ~/usdview -c conda-forge openusd=25.11 python=3.11\n"
        "then add --usdview ~/usdview/bin/usdview. Or look at the cell in a browser:\n"
        f"    botrail-usd studio {stage}"
    )


def usdview_environment(usdview: Path) -> dict[str, str]:
    leading = {
        # The script runs on the first `python` of PATH, which has to be the one beside it.
        "PATH": [usdview.parent],
        "PYTHONPATH": [_PLUGIN],
        "PXR_PLUGINPATH_NAME": [bundled("schemas"), _PLUGIN / "botrail_usdview"],
    }
    return os.environ | {
        name: os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(name)]))
        for name, folders in leading.items()
    }


def show_in_usdview(usdview: Path, bake: Path) -> None:
    """Returns when the window is closed."""
    command = [str(usdview), str(bake.resolve()), "--camera", "/Bake/Camera"]
    try:
        status = subprocess.run(command, env=usdview_environment(usdview)).returncode
    except OSError as error:
        raise BotrailError(f"{usdview}: cannot be started ({error.strerror})") from None
    if status:
        raise BotrailError(
            f"{usdview} ended with status {status}. It needs a display and OpenGL; `botrail-usd studio` needs neither"
        )
