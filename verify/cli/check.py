"""`verify check`: a certificate, established again."""

import json
import sys
from pathlib import Path

import click

from cli_shared.commands import Refusal

MAX_CERTIFICATE_BYTES = 2**28


@click.command()
@click.argument("path", metavar="CERTIFICATE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def check(path: Path) -> None:
    """Establish every claim of a certificate again, with no cache. The status is 1 if one fails."""
    if path.stat().st_size > MAX_CERTIFICATE_BYTES:
        raise Refusal(f"{path} is too large for a certificate: the limit is {MAX_CERTIFICATE_BYTES >> 20} MB")
    try:
        stated = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not a certificate, since it is not valid JSON: {error}") from error
    from verify import summary
    from verify.checker.claims import FalseClaim
    from verify.checker.pair import check_certificate

    try:
        certificate = check_certificate(stated)
    except FalseClaim as failure:
        click.echo(f"The certificate FAILS at {failure}")
        sys.exit(1)
    groups = " and ".join(summary.label(certificate[side]) for side in "ab")
    click.echo(f"Every claim holds, for {groups}.\n{summary.verdict_line(certificate)}")
