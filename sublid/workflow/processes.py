"""Worker processes, their threads, and the lock of a run."""

import argparse
import atexit
import fcntl
import gc
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from sublid.errors import SublidError

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor

RUN_LOCK = "SUBLID_LOCKED"  # set by run.sh, which holds the lock for its steps
MOST_JOBS = 10000
# A fork starts at once, but macOS's system libraries, Accelerate among them, may crash in one.
START_METHOD = "spawn" if sys.platform == "darwin" else "fork"
_pools: list["ProcessPoolExecutor"] = []


def job_count(text: str) -> int:
    if not (text.isdecimal() and int(text) <= MOST_JOBS):
        raise argparse.ArgumentTypeError(f"expected a number of jobs up to {MOST_JOBS}, not '{text}'")
    return int(text)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def prepare_process() -> None:
    """Before heavy imports: no library threads, and no time spent collecting the objects that imports make."""
    _limit_threads_at_import()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _limit_threads_at_import() -> None:
    os.environ.update(
        OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1"
    )


def use_one_thread() -> None:
    """Parallel work is done by processes, and one BLAS thread keeps sums in one order."""
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)
    _limit_threads_at_import()


def lock(descriptor: int, exp: Path) -> None:
    """Held until every process that shares `descriptor` has ended. Waits briefly for a dying run."""
    for _ in range(30):
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
    raise SublidError(f"another run is using {exp}; wait for it, or choose another --name")


def die_with_parent(parent: int | None = None) -> None:
    """A killed run leaves no process behind that still writes to it."""
    parent = parent or os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start_worker(parent: int) -> None:
    """`parent` is passed because it may have died while a spawned worker was starting."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with_parent(parent)


def workers(count: int) -> "ProcessPoolExecutor":
    """This process's pool. It lasts until `stop_workers`, so compiled code is loaded once in each."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    if not _pools:
        sys.stdout.flush()
        context = multiprocessing.get_context(START_METHOD)
        _pools.append(ProcessPoolExecutor(count, context, _start_worker, (os.getpid(),)))
    return _pools[0]


def stop_workers() -> None:
    if _pools:
        import multiprocessing

        for child in multiprocessing.active_children():
            child.kill()
        _pools.pop().shutdown(cancel_futures=True)
