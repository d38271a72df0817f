"""Child processes that bake, here or under a Dask worker.

The usual pools will not do: a crash fails all their pending work, their workers outlive a killed parent, and they
cannot start in a daemon process, which a Dask worker is.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from botrail_usd.studies.outcome import Outcome

# The pipes move aside before anything is imported, so that what a library or a metric prints goes to the error stream.
_START = """
import os, sys
jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
from botrail_usd.studies.child import serve
serve(jobs, answers, sys.argv[1])
"""
# The points fill the cores, and a sum's last bit may depend on the number of threads.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A child that was ended from outside says nothing of the point, so it gets a second try.
_TRIES = 2

JobMessage = tuple[bytes, dict[str, Any], bytes]


class Job(NamedTuple):
    stage: Path
    point: dict[str, Any]
    recipe: bytes

    def message(self) -> JobMessage:
        return self.stage.read_bytes(), self.point, self.recipe


class _Child:
    def __init__(self) -> None:
        self._scratch = os.path.realpath(tempfile.mkdtemp(prefix="botrail_usd-"))
        paths = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        # In a session of its own, a Ctrl-C meant for the parent does not look like a crash.
        self.process = subprocess.Popen(
            [sys.executable, "-u", "-P", "-c", _START, self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": paths},
            start_new_session=True,
        )
        self._jobs, self._answers = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)

    def bake(self, message: JobMessage) -> Outcome | None:
        """None if the process ended."""
        try:
            pickle.dump(message, self._jobs)
            self._jobs.flush()
            return cast(Outcome, pickle.load(self._answers))
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            return None

    def end(self) -> int:
        self.process.kill()
        for pipe in (self._jobs, self._answers):
            with suppress(OSError):
                pipe.close()
        code = self.process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)
        return code


class Pool:
    """Has a child for each thread that is in `bake`, and keeps them for the next call."""

    def __init__(self) -> None:
        self._lock, self._closed = threading.Lock(), False
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()

    def bake(self, message: JobMessage) -> Outcome:
        code = 0
        for _ in range(_TRIES):
            with self._lock:
                if self._closed:
                    break
                child = self._idle.pop() if self._idle else _Child()
                self._busy.add(child)
            outcome = child.bake(message)
            with self._lock:
                self._busy.remove(child)
                if outcome is not None:
                    self._idle.append(child)
                    return outcome
            code = child.end()
        how = f"by signal {-code}" if code < 0 else f"with exit code {code}"
        return Outcome({}, f"Crash: the process that baked this point ended {how}", lasting=False)

    def end_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for child in idle:
            child.end()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.process.kill()


def bake_locally(jobs: Mapping[str, Job], processes: int | None) -> Generator[tuple[str, Outcome], None, None]:
    """Each job's key and outcome, as they finish."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool, threads = Pool(), ThreadPoolExecutor(processes or cores)
    try:
        keys = {threads.submit(lambda job: pool.bake(job.message()), job): key for key, job in jobs.items()}
        for future in as_completed(keys):
            yield keys[future], future.result()
    finally:
        pool.close()
        threads.shutdown(cancel_futures=True)
        pool.end_idle()
