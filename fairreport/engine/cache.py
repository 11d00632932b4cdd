"""A method cache that does not keep its object alive."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast
from weakref import WeakMethod

Method = TypeVar("Method", bound=Callable[..., Any])


def cache_method(method: Method, maxsize: int | None = None) -> Method:
    """Cache a bound method's results, holding its object only by a weak reference.

    `lru_cache` alone makes a reference cycle, which keeps a finished audit's arrays in memory.
    """
    weak = WeakMethod(method)
    return cast(Method, lru_cache(maxsize)(lambda *args: cast(Method, weak())(*args)))
