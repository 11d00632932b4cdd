"""A clear error where the `repair` extra is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(what: str) -> Iterator[None]:
    """Wrap the imports of scikit-learn and POT."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = "POT" if error.name == "ot" else "scikit-learn"
        raise ModuleNotFoundError(
            f"{what} needs {package}, from the extra `repair`. "
            'Install it with: pip install "fairreport[repair]"',
            name=error.name,
        ) from error
