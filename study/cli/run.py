"""`study run`, with an option for every setting."""

import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import click

from cli_shared.commands import FILE, FOLDER, Refusal, workers_option
from model.declarations import Setting
from model.settings import declared_settings
from study.cli.upkeep import finish, replication_option, scheduler_option
from study.plan.campaign_file import PRESETS
from study.running.means import DEVICES

_RELABEL = Setting("relabel", 0, "Any other number seeds a renumbering of the elements, as a control", least=0)
_IN_THOUSANDS = ("epochs", "settle")  # settings whose values people write as 2,500


class Sweep(click.ParamType):
    """One value of a setting, or several with commas between them. The setting itself checks each."""

    name = "values"

    def __init__(self, setting: Setting) -> None:
        self._setting = setting

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        texts = [text.strip() for text in value.split(",")]
        if self._setting.kind is int and any(len(text) == 3 and text.startswith("0") for text in texts[1:]):
            self.fail(f"a comma parts the values of a sweep, so write {value} as {''.join(texts)}", param, ctx)
        if self._setting.name in _IN_THOUSANDS and re.fullmatch(r"[1-9]\d?,\d{3}", value):
            one, sweep = "".join(texts), ",".join(reversed(texts))
            self.fail(f"{value} is ambiguous: write {one} for one value, or {sweep} for a sweep of two", param, ctx)
        try:
            return [self._setting.kind(text) for text in texts]
        except ValueError:
            self.fail(f"each value must be {self._setting.allowed}, not {value!r}", param, ctx)


def _require_groups(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    """What was meant for an option, and lacks it or a comma, arrives among the groups."""
    for text in texts:
        if text.lower().endswith(".toml"):
            raise Refusal(f"{text} is no group: give a campaign file as --config {text}")
        if re.fullmatch(r"\d+|0?\.\d+|\d+\.0|[\d.]+e-\d+", text) and not Path(text).is_file():
            raise Refusal(
                f"{text} alone is no group. Write a group as C64 or 64,74, and a sweep as --width 32,64, with no spaces"
            )
    return texts


def _setting_options(command: Callable[..., None]) -> Callable[..., None]:
    for setting in reversed([*declared_settings().values(), _RELABEL]):
        choices = f": {', '.join(setting.choices)}" if setting.choices else ""
        option = click.option(
            "--" + setting.name.replace("_", "-"),
            type=Sweep(setting),
            multiple=True,
            callback=lambda _context, _option, sweeps: list(chain(*sweeps)) or None,
            metavar={int: "N", float: "X", str: "WORD"}[setting.kind],
            help=f"{setting.meaning}{choices}.  [default: {setting.default}]",
        )
        command = option(command)
    return command


@click.command()
@click.argument("groups", metavar="[GROUP]...", nargs=-1, callback=_require_groups)
@click.option("--out", required=True, metavar="DIR", type=FOLDER, help="The study's folder, new or existing.")
@click.option("--config", metavar="FILE.toml", type=FILE, help="A campaign file of cells and settings.")
@click.option("--preset", type=click.Choice(list(PRESETS), case_sensitive=False), help="A campaign that ships.")
@click.option("--seeds", type=int, metavar="N", help="Train seeds 0 to N-1 of each cell.  [default: 3]")
@_setting_options
@replication_option
@workers_option
@click.option(
    "--device",
    type=click.Choice(DEVICES, case_sensitive=False),
    default="cpu",
    help="`cuda` trains a cell's seeds as one batch. The other two are slow, and are for checking.  [default: cpu]",
)
@scheduler_option
@click.option("--train-only", is_flag=True, help="Leave measuring and reporting for later.")
@click.option("--dry-run", is_flag=True, help="Estimate time, memory and disk, and write nothing.")
def run(
    groups: tuple[str, ...],
    out: Path,
    device: str,
    scheduler: str | None,
    train_only: bool,
    dry_run: bool,
    **options: Any,
) -> None:
    """Train, measure and report. Run again, it does only what is missing.

    A GROUP is an id such as 64,74, a name, a presentation, permutations or a Cayley table. Several values of a
    setting, as in --train-fraction 0.5,0.7, sweep it. Options override the campaign file. With no group and no
    campaign, every cell already in DIR is continued.
    """
    from study.api import Study

    given = {name: value for name, value in options.items() if value is not None}
    if dry_run:
        click.echo(Study(out).estimate(groups, **given))
    else:
        finish(Study(out).run(groups, device=device, scheduler=scheduler, train_only=train_only, **given))
