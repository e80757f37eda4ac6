"""The commands of `python -m verify`, one to a module. Each imports what it needs when it runs."""

import click

from cli_shared.commands import HELP, CleanErrors
from verify.cli import cache, check, group, pair, search


@click.group(
    cls=CleanErrors, context_settings=HELP, commands=[group.group, pair.pair, check.check, search.search, cache.cache]
)
def main() -> None:
    """Build finite groups, prove their representation theory, and certify pairs of them.

    A GROUP is an id (64,74), a name (S5, "C2 x Q8"), a presentation ("<a,b | a^4, b^2, (ab)^2>"), permutations
    ("(1,2,3), (1,2)"), matrices, or a Cayley table, inline or in a CSV, JSON or .npy file.
    """
