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
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sublid.errors import SublidError

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor

T = TypeVar("T")
R = TypeVar("R")
RUN_LOCK = "SUBLID_LOCKED"  # set by run.sh, which holds the lock for its steps
MOST_JOBS = 10000
# A fork starts at once, but macOS's system libraries, Accelerate among them, may crash in one.
START_METHOD = "spawn" if sys.platform == "darwin" else "fork"
_CHUNKS_AHEAD = 64  # for each worker, so that the others have work while one is on a long input
_MOST_OF_A_GROUP = 256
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


def lock(descriptor: int, used: Path, option: str = "--name") -> None:
    """Held until every process that shares `descriptor` has ended. Waits briefly for a dying run."""
    for _ in range(30):
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
    raise SublidError(f"another run is using {used}; wait for it, or choose another {option}")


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


def in_chunks(
    inputs: Iterable[T], count: int, num_jobs: int, group: Callable[[T], object] | None = None
) -> Iterator[list[T]]:
    """`count` inputs, a few at a time. Neighbours of one `group` stay together, unless that leaves jobs idle."""
    size, most = 1 + min(count // 100, 7), min(_MOST_OF_A_GROUP, -(-count // num_jobs))
    chunk: list[T] = []
    for each in inputs:
        if len(chunk) >= most or (len(chunk) >= size and not (group and group(each) == group(chunk[-1]))):
            yield chunk
            chunk = []
        chunk.append(each)
    if chunk:
        yield chunk


def map_chunks(
    function: Callable[[T], R], chunks: Iterable[list[T]], num_jobs: int, lost: Callable[[T], R] | None = None
) -> Iterator[R]:
    """`function` of each input, in order. Only a bounded number of chunks is read ahead.

    With `lost`, even one job is a worker, and a worker's death ends nothing: the inputs are tried again,
    and `lost` stands in for `function` on one that kills its worker when it runs alone.
    """
    if num_jobs <= 1 and not lost:
        yield from (function(each) for chunk in chunks for each in chunk)
        return
    from concurrent.futures import BrokenExecutor, Future

    def submit(chunk: list[T]) -> Future[list[R]]:
        try:
            return workers(num_jobs).submit(_map, function, chunk)
        except BrokenExecutor as error:
            failed: Future[list[R]] = Future()
            failed.set_exception(error)
            return failed

    def is_lost(future: Future[list[R]]) -> bool:
        return isinstance(future.exception(), BrokenExecutor)

    submitted = ((chunk, submit(chunk)) for chunk in chunks)
    try:
        pending = deque(islice(submitted, _CHUNKS_AHEAD * num_jobs))
        while pending:
            chunk, future = pending.popleft()
            if not is_lost(future):
                yield from future.result()
            elif not lost:
                raise SublidError("a worker was killed, perhaps for lack of memory; try a lower --nj")
            else:
                stop_workers()
                for each in chunk:
                    if is_lost(alone := submit([each])):
                        stop_workers()
                        yield lost(each)
                    else:
                        yield from alone.result()
                pending = deque(
                    (c, f if f.done() and not (f.cancelled() or is_lost(f)) else submit(c))
                    for c, f in pending
                )
            pending.extend(islice(submitted, 1))
    finally:
        stop_workers()


def _map(function: Callable[[T], R], chunk: list[T]) -> list[R]:
    return [function(each) for each in chunk]
