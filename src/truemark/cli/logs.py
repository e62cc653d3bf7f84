"""What `gate` and `calibrate` share: reading files of responses, and working through them on all cores."""

import io
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import click

from truemark.cli.output import print_json
from truemark.errors import MAX_PROBLEMS_SHOWN, InputError, Problem
from truemark.gate import GateSettings
from truemark.gate.logs import BadRow, LogSummary, log_chunks, score_chunk
from truemark.gate.parallel import JOBS_PER_WORKER, map_on_cores, ordered_map
from truemark.report.screen import printable
from truemark.tables import Chunk

Result = TypeVar("Result")


class Complaints:
    """Tells the user of problems as they are met, since a log may take an hour."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, *problems: Problem) -> None:
        for problem in problems[: max(MAX_PROBLEMS_SHOWN - self.count, 0)]:
            notify(str(problem))
        self.count += len(problems)


def notify(message: str) -> None:
    click.echo(printable(message), err=True)


def chunks_of(
    files: Iterable[str], settings: GateSettings, complaints: Complaints, also_expect: Collection[str] = ()
) -> Iterator[Chunk]:
    """A file that cannot be read ends the stream, so that what was drawn from it so far is still scored."""
    try:
        for file in files:
            yield from log_chunks(file, settings, notify=notify, also_expect=also_expect)
    except InputError as error:
        notify(str(error))
        complaints.count += len(error.problems)


def map_chunks(
    work: Callable[[GateSettings, Chunk], Result],
    settings: GateSettings,
    chunks: Iterable[Chunk],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Generator[Result, None, None]:
    """On a cluster, only the workers build the gate: the keys and the models are theirs."""
    job = partial(work, settings)
    if scheduler:
        from truemark.cluster import Cluster

        with Cluster(scheduler) as cluster:
            yield from ordered_map(job, chunks, cluster, JOBS_PER_WORKER * sum(cluster.threads.values()))
    else:
        # With a judge, all stays in one process, which keeps to the limit on calls at once.
        yield from map_on_cores(job, chunks, 1 if settings.build().second_opinions else workers)


class ChunkReport(NamedTuple):
    """All that the command needs of a chunk, made by the worker so that one process can keep up with many."""

    json_lines: str
    summary: LogSummary
    problems: list[Problem]


def report_chunk(
    settings: GateSettings, chunk: Chunk, *, json_encoding: str | None, worst: int
) -> ChunkReport:
    """`json_encoding` is that of the output, or None if no JSON is wanted."""
    lines = io.TextIOWrapper(io.BytesIO(), encoding=json_encoding or "ascii", newline="")
    summary, problems = LogSummary(worst), []
    for row in score_chunk(settings, chunk):
        summary.add(row)
        if isinstance(row, BadRow):
            problems.append(row.problem)
        if json_encoding:
            print_json(row.to_dict(), stream=lines, indent=False)
    lines.seek(0)
    return ChunkReport(lines.read(), summary, problems)
