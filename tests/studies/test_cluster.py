import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client
from sweep_cells import VELOCITY, along, belt, cycle, noting, until

import botrail_usd as bt
from botrail_usd.studies import cluster as cluster_module

SPEEDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
GRID = {VELOCITY: along(*SPEEDS)}
METRICS = {"cycle_time": "cycle_time", "x": lambda timeline: timeline.object_pose("box", 99)[0][0].hex()}


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for each in (psutil.Process(process.pid), *psutil.Process(process.pid).children()):
            each.kill()


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Starts a `dask` command on 127.0.0.1, in a folder from which this test's modules cannot be imported."""
    folder, started = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        # Dask serves its health pages even with the dashboard off.
        command += ["--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": ""}
        started.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            kill(process)
        process.wait()


def scheduler_at(start, file):
    process = start("scheduler", "--port", "0", "--scheduler-file", str(file))
    until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    return process, json.loads(file.read_text())["address"]


@pytest.fixture(scope="module")
def cluster(start, tmp_path_factory):
    _, address = scheduler_at(start, tmp_path_factory.mktemp("scheduler") / "address.json")
    workers = [start("worker", address, "--nthreads", "1") for _ in range(2)]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, workers=workers, client=client)


@pytest.mark.slow
def test_the_rows_are_the_same_to_the_bit_wherever_they_are_baked(cluster, tmp_path):
    one = bt.sweep(belt(), GRID, METRICS, processes=1, store=False)
    assert one.column("cycle_time") == [cycle(speed) for speed in SPEEDS] and not one.failed
    assert bt.sweep(belt(), GRID, METRICS, processes=2, store=False) == one
    assert bt.sweep(belt(), GRID, METRICS, scheduler=cluster.address, store=False) == one

    def held(timeline):
        """Both workers stop in the middle of a point, until one of them has been ended."""
        if timeline.cycle_time < 2.5:
            (tmp_path / f"{os.getppid()}.held").touch()
            while not (tmp_path / "go").exists():
                time.sleep(0.02)
        return timeline.cycle_time

    with ThreadPoolExecutor() as thread:
        study = thread.submit(bt.sweep, belt(), GRID, METRICS | {"cycle_time": held}, scheduler=cluster.address)
        try:
            parent = psutil.Process(int(until(lambda: next(tmp_path.glob("*.held"), None)).stem)).ppid()
            kill(next(worker for worker in cluster.workers if worker.pid == parent))
            until(lambda: len(cluster.client.nthreads()) == 1)
        finally:
            (tmp_path / "go").touch()
        assert study.result(120) == one


def test_a_crash_costs_one_row_and_no_worker_and_the_users_modules_travel(cluster, tmp_path):
    workers = cluster.client.nthreads()
    metrics = [noting(tmp_path / "log"), lambda timeline: os._exit(3) if timeline.cycle_time > 4 else 1]
    crashed, good = bt.sweep(belt(), {VELOCITY: along(0.2, 0.5)}, metrics, scheduler=cluster.client)
    assert "exit code 3" in crashed["error"] and (good["cycle_time"], good["error"]) == (cycle(0.5), None)
    assert cluster.client.nthreads() == workers
    assert not any(cluster.client.run(lambda: len(psutil.Process().children())).values())


def test_a_scheduler_that_is_lost_while_no_worker_has_come_is_an_error(start, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 2)
    process, address = scheduler_at(start, tmp_path / "address.json")
    with ThreadPoolExecutor() as thread:
        study = thread.submit(bt.sweep, belt(), GRID, scheduler=address)
        try:
            until(lambda: f"dask worker {address}" in capfd.readouterr().err or study.done())
        finally:
            kill(process)
        with pytest.raises(bt.BotrailError, match="was lost"):
            study.result(120)


def test_a_scheduler_that_does_not_answer_is_an_error(monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(bt.BotrailError, match=f"no Dask scheduler answers at {address}"):
            bt.sweep(belt(), GRID, scheduler=address)


def test_without_dask_the_error_gives_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(bt.BotrailError, match=r'pip install "distributed>=.*pip install "\.\[cluster\]"'):
        bt.sweep(belt(), GRID, scheduler="tcp://127.0.0.1:1")
