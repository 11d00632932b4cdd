"""Public names that are imported on first use, so that a package opens quickly."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_names(package: str, homes: dict[str, tuple[str, ...]]) -> Callable[[str], Any]:
    """A module's __getattr__. `homes` gives the names in each submodule; "" lists submodules."""

    def find(name: str) -> Any:
        for home, names in homes.items():
            if name in names:
                module = import_module(f"{package}.{home or name}")
                return getattr(module, name) if home else module
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
