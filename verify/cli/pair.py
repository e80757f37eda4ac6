"""`verify pair`: two groups, compared."""

import sys
from pathlib import Path

import click

from cli_shared.commands import echo_json, json_option
from verify.cli.options import OUTPUT_FILE, require_spare


@click.command()
@click.argument("first", metavar="GROUP")
@click.argument("second", metavar="GROUP")
@click.option("--out", type=OUTPUT_FILE, metavar="CERTIFICATE", help="Save the certificate.")
@json_option
def pair(first: str, second: str, out: Path | None, as_json: bool) -> None:
    """Decide whether two groups are a matched pair. The status is 0 if they are, and 1 if not."""
    from algebra import load_group
    from cli_shared.files import write_json
    from verify.certificate import certify
    from verify.printing import echo_pair

    require_spare(out, (first, second))
    certificate = certify(load_group(first), load_group(second))
    if out:
        write_json(out, certificate)
    (echo_json if as_json else echo_pair)(certificate)
    if out:
        click.echo(f"Certificate: {out}", err=as_json)
    sys.exit(certificate["verdict"] != "matched")
