"""Running pyHanko's coroutines from code that is not asynchronous."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def run_coroutine(work: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine to its end, and return its result."""
    # A notebook's kernel is running a loop in this thread, and loops do not nest.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, work).result()
