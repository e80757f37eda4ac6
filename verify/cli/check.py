"""`verify check`: a certificate or a program, established again."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from cli_shared.commands import FILE, Refusal

MAX_FILE_BYTES = 2**28


@click.command()
@click.argument("path", metavar="CERTIFICATE_OR_PROGRAM", type=FILE)
def check(path: Path) -> None:
    """Establish every claim of a certificate, or of a program.json from `study explain`, with no cache.

    The status is 1 if a claim fails.
    """
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Refusal(f"{path} is too large for a certificate or a program: the limit is {MAX_FILE_BYTES >> 20} MB")
    try:
        stated = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not a certificate or a program, since it is not valid JSON: {error}") from error
    from verify.checker.claims import FalseClaim

    is_program = isinstance(stated, dict) and ("terms" in stated or "table" in stated)
    try:
        click.echo(_proved_program(stated) if is_program else _proved_certificate(stated))
    except FalseClaim as failure:
        click.echo(f"The {'program' if is_program else 'certificate'} FAILS at {failure}")
        sys.exit(1)


def _proved_certificate(stated: Any) -> str:
    from verify import summary
    from verify.checker.pair import check_certificate

    certificate = check_certificate(stated)
    groups = " and ".join(summary.label(certificate[side]) for side in "ab")
    return f"Every claim holds, for {groups}.\n{summary.verdict_line(certificate)}"


def _proved_program(stated: dict[str, Any]) -> str:
    from verify.checker.program import check_program

    proof = check_program(stated)
    terms = "1 term gives" if proof.terms == 1 else f"{proof.terms:,} terms give"
    lines = [
        f"Every claim holds. The table is that of a group of order {proof.order}.",
        f"Proved in exact integers: the program's {terms} the product alone the top score, "
        f"for all {proof.order**2:,} pairs.",
    ]
    if proof.candidates:
        chain = " > ".join(map(str, [proof.order, *proof.candidates]))
        lines.append(f"Each stage makes its cut for every pair, along normal subgroups of orders {chain}.")
    return "\n".join(lines)
