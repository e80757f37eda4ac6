"""A progress bar for one long job."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(first_step: str) -> Iterator[Callable[[float, str], None] | None]:
    """Give a function of the share done and the present step, which draws a bar on standard error until the end.

    Where that is no terminal there is no bar, and this gives None.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        job = bar.add_task(first_step, total=None)
        yield lambda done, step: bar.update(job, total=1, completed=done, description=step)
