"""Running and regrading from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from truemark.collecting import seldom_collecting
from truemark.runs.planning import run_to_resume
from truemark.runs.regrading import Regraded, regrade_run
from truemark.runs.running import run_suite
from truemark.runs.summary import Summary
from truemark.store import Store
from truemark.suite import load_suite
from truemark.waiting import wait_for


@seldom_collecting()
def run(
    suite: str | Path,
    *,
    resume: bool = False,
    only: Mapping[str, str | Sequence[str]] | None = None,
    store: str | Path | None = None,
    scheduler: str | None = None,
) -> Summary:
    """Run a suite file or folder, as `truemark run` does. It also works inside a running event loop.

    Raises `InputError` before any target is called, and `NotMeasured` if the store or every judge is down.
    """
    return wait_for(run_async(suite, resume=resume, only=only, store=store, scheduler=scheduler))


async def run_async(
    suite: str | Path,
    *,
    resume: bool = False,
    only: Mapping[str, str | Sequence[str]] | None = None,
    store: str | Path | None = None,
    scheduler: str | None = None,
) -> Summary:
    """`run`, for callers that await."""
    wanted = {
        column: [values] if isinstance(values, str) else values for column, values in (only or {}).items()
    }
    loaded = load_suite(suite, "plan" if scheduler else "run").narrowed(
        [f"{column}={v}" for column, values in wanted.items() for v in values]
    )
    with Store(store) as opened:
        earlier = run_to_resume(opened, loaded) if resume else None
        return await run_suite(loaded, opened, resume=earlier, scheduler=scheduler)


@seldom_collecting()
def regrade(
    run_id: str | None = None, *, suite: str | Path | None = None, store: str | Path | None = None
) -> Regraded:
    """Apply a suite's present checks to a stored run: by default the latest, and the suite that made it."""
    with Store(store, create=False) as opened:
        stored = opened.runs.get(run_id)
        return wait_for(regrade_run(load_suite(suite or stored.path, "grade"), opened, stored))
