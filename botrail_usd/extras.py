"""The optional libraries, and how to install them.

This package is on no index, where its name would find nothing or a stranger's package. So a hint never gives pip that
name. It names the libraries themselves, which works however this package was installed.
"""

from typing import Literal

Extra = Literal["cad", "cluster", "gym", "isaacsim", "physx", "plc", "studio", "xacro"]

# As in pyproject.toml. A checkout that is only on the path has no metadata to read them from.
REQUIREMENTS: dict[Extra, list[str]] = {
    "cad": ["cascadio>=0.1,<0.2"],
    "cluster": ["distributed>=2024.8"],
    "gym": ["gymnasium>=1.1", "h5py>=3.8"],
    "isaacsim": ["isaacsim[all,extscache]>=6.2,<7"],
    "physx": ["ovphysx>=0.7,<0.8", "physx-usd-schemas"],
    "plc": ["asyncua>=2.2,<2.3", "pymodbus>=3.16,<3.17"],
    "studio": ["viser>=1.1.1,<2", "av>=16", "websockets>=13.1"],
    "xacro": ["xacrodoc>=2.0.2"],
}


def pip_command(extra: Extra) -> str:
    """The command that installs an extra's libraries. Double quotes work in every shell."""
    quoted = [f'"{requirement}"' for requirement in REQUIREMENTS[extra]]
    return f"pip install {' '.join(quoted)}"


def install_hint(extra: Extra) -> str:
    """The end of a message that says that a library of this extra is missing."""
    return f'{pip_command(extra)} (or, in a clone of botrail_usd, pip install ".[{extra}]")'
