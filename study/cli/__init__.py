"""The commands of `python -m study`. Each imports what it needs when it runs."""

import click

from cli_shared.commands import HELP, CleanErrors
from study.cli import explain, inspect, run, track, upkeep, words


@click.group(cls=CleanErrors, context_settings=HELP)
def main() -> None:
    """Train networks to multiply in a group, and read what they learnt."""


main.add_command(run.run)
main.add_command(upkeep.status)
main.add_command(upkeep.measure)
main.add_command(upkeep.report)
main.add_command(explain.explain)
main.add_command(inspect.inspect)
main.add_command(words.words)
main.add_command(track.track)
