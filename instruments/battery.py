"""The register of instruments, and the calls that run them together so that they share their forward passes."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

from algebra.verified import InputError, VerifiedGroup
from instruments import explain
from instruments.accuracy import accuracy
from instruments.core.instrument import Declaration, Instrument
from instruments.core.measures import Measure
from instruments.core.meter import Progress
from instruments.core.readings import ROW_KEYS, Readings, combine
from instruments.core.subject import Subject
from instruments.costs import plan
from instruments.embedding.ablation import block_ablation
from instruments.embedding.dimension import dimension
from instruments.embedding.power_maps import power_maps
from instruments.embedding.quotients import quotient_coordinates
from instruments.embedding.sufficiency import minimal_set, retention
from instruments.neurons.ablation import subgroup_ablation
from instruments.neurons.accounts import accounts
from instruments.neurons.cosets import coset_concentration
from instruments.neurons.purity import neuron_purity
from instruments.occupancy import occupancy, occupied_set
from instruments.product.fourier import key_losses
from instruments.product.readout import readout
from instruments.product.share import product_share
from instruments.published.ablation import published_ablation
from instruments.published.cell import WHOLE_CELL
from instruments.published.occupancy import published_occupancy, top_block_share
from instruments.published.product_fits import product_fits
from instruments.published.quotients import published_quotient
from instruments.published.readout import published_readout
from instruments.published.used_set import block_excess, used_set, used_set_audit

if TYPE_CHECKING:
    from model.protocol import Model
    from model.training.split import Split

# The instruments that need nothing but one network, in running order.
INSTRUMENTS: dict[str, Instrument] = {
    tool.name: tool
    for tool in (
        accuracy,
        occupied_set,
        occupancy,
        dimension,
        product_share,
        readout,
        key_losses,
        block_ablation,
        retention,
        minimal_set,
        quotient_coordinates,
        power_maps,
        neuron_purity,
        coset_concentration,
        subgroup_ablation,
        accounts,
        *explain.INSTRUMENTS,
        published_occupancy,
        top_block_share,
        published_readout,
        published_ablation,
        published_quotient,
        product_fits,
    )
}


def declarations() -> list[Declaration]:
    """The instruments, and then the two published readings that wait for all the seeds of a cell."""
    return [*INSTRUMENTS.values(), used_set_audit, WHOLE_CELL]


def declared_measures(order: int | None = None) -> dict[str, Measure]:
    """Every measure, by name. Given a group's order, each pattern is filled in for the primes that divide it.

    >>> [name for name in declared_measures(12) if name.endswith("used_excess")]
    ['power_2_used_excess', 'power_3_used_excess']
    """
    measures = [measure for declaration in declarations() for measure in declaration.measures]
    if order is not None:
        primes = [p for p in range(2, order + 1) if order % p == 0 and all(p % d for d in range(2, p))]
        measures = [each for measure in measures for each in measure.for_primes(primes)]
    return {measure.name: measure for measure in measures}


def _unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    close = get_close_matches(name.lower(), list(known), n=1)
    return InputError(f"there is no {kind} {name!r}" + (f"; did you mean {close[0]}?" if close else ""))


def find_measure(name: str) -> Measure:
    """The declaration of a measure. An unknown name is an InputError that suggests the nearest one.

    >>> find_measure("power_2_used_excess").question
    'Power map used'
    """
    for declaration in declarations():
        if found := declaration.find(name):
            return found
    raise _unknown("measure", name, declared_measures(order=2 * 3 * 5 * 7))


def owner_of_column(table: str, column: str) -> str:
    """The name of the instrument that writes a column. One of the `ROW_KEYS` goes to the table's first writer.

    >>> owner_of_column("blocks", "ablation_excess")
    'block_ablation'
    """
    writers = [tool for tool in INSTRUMENTS.values() if table in tool.columns]
    for tool in writers:
        if column in tool.columns[table] or column == ROW_KEYS.get(table):
            return tool.name
    raise _unknown(f"column of the {table} table called", column, (x for tool in writers for x in tool.columns[table]))


def wanted(published: bool = False, moment: str = "analysed") -> list[str]:
    """The names of the instruments that are taken at a moment, with or without those of the published reading."""
    at_moment = [tool for tool in INSTRUMENTS.values() if moment in tool.moments]
    return [tool.name for tool in at_moment if published or tool.reading != "published"]


def read(subject: Subject, names: Iterable[str], progress: Progress | None = None) -> dict[str, Readings]:
    """The readings of the named instruments, by name. Each declines, with a reason, what the model cannot give."""
    chosen = set(names)
    if unknown := chosen - INSTRUMENTS.keys():
        raise _unknown("instrument", min(unknown), INSTRUMENTS)
    tools = [tool for tool in INSTRUMENTS.values() if tool.name in chosen]
    if progress is None:
        return {tool.name: tool.on(subject) for tool in tools}
    readings, expected = {}, plan(subject, tools)
    for tool in tools:
        with subject.meter.following(tool.name, expected, progress):
            readings[tool.name] = tool.on(subject)
    return readings


def measure(
    network: "Model",
    group: VerifiedGroup,
    split: "Split | None" = None,
    seed: int = 0,
    published: bool = True,
    progress: Progress | None = None,
) -> Readings:
    """Every reading of one network, joined.

    split: edits are scored on its clean test set, or without one on all pairs.
    seed: fixes the random draws of the controls.
    published: whether to take the reference study's definitions too, under names that begin with `published.`.
    progress: is called now and then with the share of the work that is done, and the running instrument's name.
    """
    return combine(read(Subject(network, group, split, seed), wanted(published), progress).values())


def measure_alone(
    network: "Model",
    group: VerifiedGroup,
    split: "Split | None" = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Readings:
    """Both readings, with the published used set of a cell in which this network is the only seed."""
    return read_alone(Subject(network, group, split, seed), wanted(published=True), progress)


def read_alone(subject: Subject, names: Iterable[str], progress: Progress | None = None) -> Readings:
    """The named instruments' readings, joined, with the audit of the used set that this subject alone gives."""
    readings = read(subject, [*names, published_ablation.name], progress)
    excess = block_excess(readings[published_ablation.name])
    return combine([*readings.values(), used_set_audit.on(subject, blocks=used_set(excess), excess=excess)])
