"""Writes the codeless plugin from schema.usda: `python schemas/generate.py [FOLDER]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
# usdGenSchema leaves these for a C++ build to fill in; left as they are, every fallback reads as None.
PLACEHOLDERS = {"@PLUG_INFO_LIBRARY_PATH@": "", "@PLUG_INFO_RESOURCE_PATH@": ".", "@PLUG_INFO_ROOT@": "."}


def generate(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "pxr.Usd.usdGenSchema", "-q", HERE / "schema.usda", scratch], check=True)
        for name in ("generatedSchema.usda", "plugInfo.json"):
            text = (Path(scratch) / name).read_text(encoding="utf-8")
            for placeholder, value in PLACEHOLDERS.items():
                text = text.replace(placeholder, value)
            (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else HERE)
