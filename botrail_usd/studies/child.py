"""The process that bakes: it takes pickled jobs from one pipe, and answers on another."""

import os
import pickle
import shutil
import threading
from queue import SimpleQueue
from typing import Any, BinaryIO


def serve(jobs: BinaryIO, answers: BinaryIO, scratch: str) -> None:
    queue: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(jobs, queue, scratch), daemon=True).start()
    # Only now, so that the parent's end is noticed while numba loads too.
    from botrail_usd.studies.recipe import bake
    from botrail_usd.usd.stage.opening import muffled

    while True:
        stage, point, recipe = queue.get()
        with muffled():
            outcome = bake(stage, point, recipe, scratch)
        pickle.dump(outcome, answers)
        answers.flush()


def _listen(jobs: BinaryIO, queue: SimpleQueue[Any], scratch: str) -> None:
    """The pipe closes however the parent ends, so no bake outlives it."""
    try:
        while True:
            queue.put(pickle.load(jobs))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)
