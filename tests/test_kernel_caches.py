"""An edit reaches every kernel that has the edited code compiled in, and no other."""

import os
import subprocess
import sys

import pytest
from kernel_caches import delete_stale_caches

FILES = {
    "__init__": "",
    "aliases": "Number = float\n",
    "sizes": "GAP = 1.0\n",
    "limits": "from toy.sizes import GAP\nMARGIN = 2 * GAP\n",
    "inner": "from numba import njit\n@njit(cache=True)\ndef scaled(x):\n    return 10.0 * x\n",
    "outer": """\
from numba import njit
from toy import limits
from toy.aliases import Number
from toy.inner import scaled as enlarged
@njit(cache=True)
def total(x: Number) -> Number:
    return enlarged(x) + limits.MARGIN
""",
}


@pytest.mark.parametrize("elsewhere", [False, True], ids=["beside the source", "in NUMBA_CACHE_DIR"])
@pytest.mark.slow
def test_only_stale_caches_are_deleted(tmp_path, monkeypatch, elsewhere):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache") if elsewhere else "")
    package = tmp_path / "toy"
    package.mkdir()
    for name, text in FILES.items():
        (package / f"{name}.py").write_text(text)

    def total():
        command = [sys.executable, "-B", "-c", "from toy.outer import total; print(total(1.0))"]
        return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}))

    def deleted_after_edit(name, old, new):
        (package / f"{name}.py").write_text(FILES[name].replace(old, new))
        return [file.stem for file in delete_stale_caches(package)]

    assert total() == 12
    assert delete_stale_caches(package) == []
    assert deleted_after_edit("aliases", "float", "int") == []
    assert deleted_after_edit("inner", "10.0", "20.0") == ["outer"]
    assert total() == 22
    assert deleted_after_edit("sizes", "1.0", "3.0") == ["outer"]
    assert total() == 26
    assert delete_stale_caches(package) == []
