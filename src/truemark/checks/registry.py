"""Finding checks, our own and other packages', by the name that a suite uses."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points

from truemark.checks.base import Check


@cache
def _registered() -> EntryPoints:
    return entry_points(group="truemark.checks")


def check_kinds() -> list[str]:
    return sorted(_registered().names)


def load_check(kind: str) -> type[Check]:
    """Raises ValueError when the package that registered it is at fault."""
    entry = _registered()[kind]
    try:
        check = entry.load()
    except Exception as error:
        raise ValueError(f"The check '{kind}' ({entry.value}) cannot be loaded: {error!r}") from error
    if not (isinstance(check, type) and issubclass(check, Check)):
        raise ValueError(f"The check '{kind}' ({entry.value}) must be a subclass of truemark.Check.")
    return check
