import json
from functools import cache
from pathlib import Path

from click.testing import CliRunner
from hypothesis import strategies as st

from algebra import load_group
from algebra.smallgroups.catalogue import group_count
from irrepscope.console import main

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests/data"

group = cache(load_group)


def ids(largest, smallest=1):
    return st.integers(smallest, largest).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, group_count(n))))


def groups(largest, smallest=1):
    return ids(largest, smallest).map(lambda found: group("{},{}".format(*found)))


def invoke(*arguments, status=0):
    """Run a command in this process. A traceback fails the test."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def invoke_json(*arguments, status=0):
    return json.loads(invoke(*arguments, "--json", status=status).stdout)


def refusal(*arguments):
    """The one line with which a command refuses."""
    result = invoke(*arguments, status=2)
    assert not result.stdout
    (line,) = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
    return line
