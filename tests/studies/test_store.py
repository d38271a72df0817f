import importlib
import os
import subprocess
import sys

import psutil
import pytest
from sweep_cells import VELOCITY, along, belt, cycle, noting, until

import botrail_usd as bt
from botrail_usd.studies.user_code import Fingerprint

# It has no `if __name__ == "__main__"`, and its third point hangs while the file `hold` exists.
SCRIPT = """
import pathlib, time
import botrail_usd as bt

class Log:
    kinds = {"a", "b", "c", "d"}
    def note(self, value):
        with open("log", "a") as stream:
            stream.write(f"{value}\\n")

def cycle_time(timeline):
    Log().note(timeline.cycle_time)
    while timeline.cycle_time < 2 and pathlib.Path("hold").exists():
        time.sleep(0.05)
    return timeline.cycle_time

grid = {"belt.botrail:conveyor:velocity": [(speed, 0, 0) for speed in (0.25, 0.5, 1.0)]}
print(*bt.sweep("belt.usda", grid, cycle_time, processes=1).column("cycle_time"))
"""


def lines(file):
    return file.read_text().splitlines() if file.exists() else []


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_script_leaves_no_process_and_goes_on_after_a_torn_line(tmp_path, cache):
    belt().save(tmp_path / "belt.usda")
    (tmp_path / "study.py").write_text(SCRIPT)
    (tmp_path / "hold").touch()
    command, environment = [sys.executable, "study.py"], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as first:
        try:
            store = until(lambda: next(cache.glob("*"), None))
            until(lambda: len(lines(tmp_path / "log")) == 3 and store.read_text().count("\n") == 3)
            (child,) = psutil.Process(first.pid).children()
        finally:
            first.kill()
    until(lambda: is_gone(child))
    (tmp_path / "hold").unlink()
    store.write_bytes(store.read_bytes()[:-20])
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert list(map(float, printed.split())) == [cycle(0.25), cycle(0.5), cycle(1.0)]
    assert list(map(float, lines(tmp_path / "log")[3:])) == [cycle(0.5), cycle(1.0)]
    assert not store.exists()


class Stop(Exception):
    pass


def test_a_named_store_serves_only_the_rows_that_nothing_has_changed(tmp_path):
    log, store = tmp_path / "log", tmp_path / "rows.jsonl"
    same = {"stage": belt(), "grid": {VELOCITY: along(0.5, 0.001)}, "metrics": noting(log), "max_duration": 5}

    def found(**changes):
        def stop(done, total):
            raise Stop(done)

        with pytest.raises(Stop) as stopped:
            bt.sweep(**same | changes, store=store, progress=stop)
        return stopped.value.args[0]

    first = bt.sweep(**same, store=store, processes=1)
    again = bt.sweep(**same | {"stage": belt(), "metrics": noting(log)}, store=store)
    assert (again, first.reused, again.reused, len(lines(log))) == (first, 0, 2, 1)
    assert found(grid={VELOCITY: along(0.7, 0.5, 0.9)}) == 1
    assert found(stage=belt(1.5)) == 0
    assert found(metrics=noting(tmp_path / "other")) == 0
    assert found(physics=bt.Physics("bullet")) == 0
    assert found(max_duration=6) == found(dt=0.02) == found(plugins=["signals"]) == 0


def test_another_file_is_not_taken_for_a_store(tmp_path):
    belt().save(stage := tmp_path / "belt.usda")
    before = stage.read_bytes()
    with pytest.raises(bt.BotrailError, match="is not a store"):
        bt.sweep(stage, {VELOCITY: along(1)}, store=stage)
    assert stage.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("LIMIT = 3", "\n# moved\nLIMIT = 3", True),
        ("= 3", "= 4", False),
        ("* 2", "* 5", False),
        ("by=1", "by=2", False),
    ],
)
def test_an_edit_to_what_an_imported_metric_uses_changes_its_fingerprint(old, new, same, tmp_path, monkeypatch):
    source = "LIMIT = 3\nclass K:\n def f(self, by=1): return LIMIT * 2\ndef metric(t): return K().f() or metric(t)\n"
    digests = []
    for index, text in enumerate((source, source.replace(old, new))):
        (folder := tmp_path / str(index)).mkdir()
        (folder / "my_metrics.py").write_text(text)
        monkeypatch.syspath_prepend(folder)
        digests.append(Fingerprint(importlib.import_module("my_metrics").metric).digest)
        del sys.modules["my_metrics"]
    assert (digests[0] == digests[1]) is same
