"""The commands of `python -m study`, found in this folder's modules. Each imports what it needs when it runs."""

from importlib import import_module
from pkgutil import iter_modules

import click

from cli_shared.commands import HELP, CleanErrors


@click.group(cls=CleanErrors, context_settings=HELP)
def main() -> None:
    """Train networks to multiply in a group, and read what they learnt."""


for _module in iter_modules(__path__, prefix=f"{__name__}."):
    for _member in vars(import_module(_module.name)).values():
        if isinstance(_member, click.Command):
            main.add_command(_member)
