"""The live progress bar."""

from collections import Counter
from collections.abc import Iterable

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from truemark.records import State


class ProgressBar(Progress):
    """Reads `counts` each time it is drawn, so that a finished trial costs one addition. Gone when done."""

    def __init__(self, asked: int, counts: Counter[State]) -> None:
        self._counts = counts
        columns = (BarColumn(24), MofNCompleteColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
        super().__init__(*columns, console=Console(stderr=True), transient=True)
        self.add_task("", total=asked)

    def get_renderables(self) -> Iterable[RenderableType]:
        counts = self._counts.copy()
        words = f"[green]{counts['passed']} passed[/], [red]{counts['failed']} failed[/], "
        words += f"[yellow]{counts['error']} errors[/]"
        if counts["ungraded"]:
            words += f", {counts['ungraded']} ungraded"
        for task in self.task_ids:
            self.update(task, completed=counts.total(), description=words)
        return super().get_renderables()
