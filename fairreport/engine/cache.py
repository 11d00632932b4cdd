"""Results kept for as long as their object lives, and no longer."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast
from weakref import WeakMethod

Method = TypeVar("Method", bound=Callable[..., Any])


def remembering(method: Method, most: int | None = None) -> Method:
    """A plain cache of a method makes a cycle, which keeps a finished audit's arrays in memory."""
    weak = WeakMethod(method)
    return cast(Method, lru_cache(most)(lambda *given: cast(Method, weak())(*given)))
