"""The Fourier, irrep and coset accounts side by side, and the neurons on which they cannot be told apart."""

import numpy as np

from instruments.core.readings import Readings, combine, row, rows
from instruments.core.subject import Subject, instrument
from instruments.neurons.cosets import CONCENTRATED, TIE, coset_concentration
from instruments.neurons.operands import neuron_energies
from instruments.neurons.purity import neuron_purity, why_no_neurons
from instruments.product.fourier import key_losses
from instruments.product.readout import readout

# Which accounts fit a neuron. "forced": cosets do, but no better than its blocks and their ranks imply.
KINDS = ("irreps_only", "cosets_only", "both", "forced", "neither")


@instrument
def accounts(subject: Subject) -> Readings:
    """How much of the neurons and of the logits each account explains, beside its null."""
    if reason := why_no_neurons(subject):
        return Readings().decline(reason, *(f"account_{kind}" for kind in KINDS))
    found = combine(tool.on(subject) for tool in (neuron_purity, coset_concentration, key_losses, readout))
    weights, values = neuron_energies(subject), found.values

    def passes(column: str, where_undefined: float = 0) -> np.ndarray:
        return np.array([cells.get(column, where_undefined) >= CONCENTRATED for cells in found.neurons])

    irreps, cosets = passes("purity") & passes("rank_one", 1), passes("coset_concentration")
    own, null = (
        np.array([cells.get(f"coset_concentration{suffix}", 0) for cells in found.neurons])
        for suffix in ("", "_same_rank")
    )
    # To count as evidence, cosets must leave under a quarter of what they leave in the null.
    forced = cosets & (1 - own + TIE / 4 > (1 - null) / 4)
    kinds = np.select(
        [forced, irreps & cosets, irreps, cosets], ["forced", "both", "irreps_only", "cosets_only"], "neither"
    )
    linear = np.array([subject.group.blocks[cells["block"]].degree == 1 for cells in found.neurons])

    def line(account: str, fits: np.ndarray, *names: str) -> dict[str, object]:
        keys = ("neurons_explained", "null", "logits_explained")
        return row(
            account=account,
            fitting=weights[fits].sum(),
            **{k: values.get(x, np.nan) for k, x in zip(keys, names, strict=False)},
        )

    table = [
        line("Fourier", passes("key_share"), "neuron_key_share", "neuron_key_share_null", "key_logit_share"),
        line("irreps", irreps, "neuron_purity", "neuron_purity_null", "readout_r2_characters"),
        line("cosets", cosets & ~forced, "coset_concentration", "coset_concentration_same_rank"),
    ]
    readings = Readings(accounts=table, neurons=rows("neuron", fits=np.where(weights > 0, kinds, "dead")))
    shares = {kind: weights[kinds == kind].sum() for kind in KINDS}
    return readings.record(
        "account_", **shares, cosets=weights[cosets & ~forced].sum(), linear=weights[linear & irreps].sum()
    )
