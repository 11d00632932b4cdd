"""Array work that is shared among the cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")

# With shorter arrays, threads that share many small steps spend their time waiting for each other.
_FEWEST_SHARED = 2_000_000
_FEWEST_ALONGSIDE = 200_000


def parallel_map(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], values: int
) -> Iterator[Result]:
    """Map a function over pieces, in order, and in threads if the arrays are long enough.

    `values` is the length of the arrays that are worked on.
    """
    workers = min(_cores(), len(pieces)) if values >= _FEWEST_SHARED else 1
    if workers < 2:
        yield from map(work, pieces)
        return
    context = copy_context()
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(lambda piece: context.copy().run(work, piece), pieces)


def start_in_background(work: Callable[[], Result], values: int) -> Callable[[], Result]:
    """Start work in a thread, and return a function that waits for its result.

    If `values`, the length of its arrays, is small, the work is done at once.
    """
    if values < _FEWEST_ALONGSIDE or _cores() < 2:
        done = work()
        return lambda: done
    pool = ThreadPoolExecutor(1)
    pending = pool.submit(work)
    pool.shutdown(wait=False)
    return pending.result


def _cores() -> int:
    """Count the usable cores. joblib, Dask and most clusters state them in OMP_NUM_THREADS."""
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(stated)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
