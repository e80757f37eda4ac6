"""`study explain`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cli_shared.commands import FOLDER, echo_json, json_option
from study.cli.sources import source_options

if TYPE_CHECKING:
    from instruments.explain import Explanation


@click.command()
@source_options
@click.option("--out", metavar="DIR", type=FOLDER, help="Write program.json here, and NumPy code that runs it.")
@json_option
def explain(out: Path | None, as_json: bool, **source: Any) -> None:
    """Turn one network into a short program, prove it, and test whether the network runs it.

    SOURCE is a seed's folder, a file of weights, or a .npy file of logits, [a, b, c] or [pair, c].
    """
    from instruments.explain.export import require_free

    if out:
        require_free(out)
    found = _explanation(source)
    saved = found.save(out) if out else None
    if as_json:
        echo_json(found.to_json())
    else:
        click.echo(found)
    if saved:
        advice = f"\nCheck it with: python -m verify check {shlex.quote(str(saved))}" if found.proved else ""
        click.echo(f"\nProgram: {saved}{advice}", err=as_json)


def _explanation(source: dict[str, Any]) -> "Explanation":
    from instruments import explain as explaining
    from study.seed import stored_seed

    seed = stored_seed(source["path"]) if source["path"].is_dir() else None
    if seed and not any(seed.path.glob("*.safetensors")) and seed.readings.program:
        note = "The seed's weights are not in its folder, so this is the program that was stored with its readings."
        return explaining.Explanation(seed.group, seed.readings, seed.history, notes=[note])

    from study.inspection.sources import open_source

    source["unfinished"] = True  # a network that has not learnt its task is told which stages it lacks
    opened = open_source(**source)
    snapshots = opened.seed.snapshots if opened.seed and source["path"].is_dir() else None
    return explaining.explain(opened.task, snapshots=snapshots)
