"""The `irrepscope` command: `python -m verify` and `python -m study` under one name."""

import click

import study.cli
import verify.cli
from cli_shared.commands import HELP, CleanErrors


@click.group(cls=CleanErrors, context_settings=HELP)
@click.version_option(package_name="irrepscope")
def main() -> None:
    """Find out what algorithm a small network learns when it multiplies in a finite group.

    `irrepscope pair ...` is short for `irrepscope verify pair ...`, and so on.
    """


for _name, _module in (("verify", verify.cli.main), ("study", study.cli.main)):
    main.add_command(_module, _name)
    for _command in _module.commands.values():
        main.add_command(_command)
