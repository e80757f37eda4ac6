"""The Fourier, irrep and coset accounts side by side, and the neurons on which they cannot be told apart."""

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, column, combine, row, rows
from instruments.core.subject import Subject
from instruments.neurons.cosets import CONCENTRATED, TIE, coset_concentration
from instruments.neurons.operands import neuron_energies
from instruments.neurons.purity import neuron_purity
from instruments.product.fourier import key_losses
from instruments.product.readout import readout

# To count as evidence, cosets must leave unexplained under this share of what they leave in a random basis.
COSET_EVIDENCE = 0.25

# Every live neuron is of one kind. By kind: its label, and what such neurons are like.
KINDS = {
    "irreps_only": ("Irreps only", "read one matrix entry of one irrep, and are not constant on cosets"),
    "cosets_only": ("Cosets only", "are constant on cosets, and do not read one matrix entry of one irrep"),
    "both": ("Irreps and cosets", "read one matrix entry of one irrep, and are also constant on cosets"),
    "forced": ("Cosets forced", "are constant on cosets only as nearly as their irreps force them to be"),
    "neither": ("Neither account", "neither read one matrix entry of one irrep nor are constant on cosets"),
}


@instrument(
    *(
        Measure(f"account_{kind}", label, f"The share of the neurons' energy in neurons that {description}.")
        for kind, (label, description) in KINDS.items()
    ),
    Measure(
        "account_cosets",
        "Energy that fits cosets",
        "The share of the neurons' energy in neurons that are more nearly constant on cosets than their irreps force. "
        "Chance alone gives a share above 0, since in a small irrep a random direction often lies near one that a "
        "subgroup fixes: planted irreps of degree 3 in A5 score 0.2 on average.",
    ),
    Measure(
        "account_linear",
        "Energy in linear characters",
        "The share of the neurons' energy in neurons that read one irrep of degree 1.",
    ),
    needs=("neurons",),
    columns={
        "neurons": {"fits": f"The neuron's kind: {', '.join(KINDS)} or dead."},
        "accounts": {
            "account": "Fourier, irreps or cosets.",
            "fitting": f"The share of the energy in neurons of which the account explains {CONCENTRATED:.0%} or more.",
            "neurons_explained": "The share of a neuron that it explains, averaged by energy.",
            "null": "The same share under its null.",
            "logits_explained": "The share of the logits' variance that it explains.",
        },
    },
)
def accounts(subject: Subject) -> Readings:
    """How much of the neurons and of the logits does each account explain, and where do they overlap?"""
    weights = neuron_energies(subject)
    found = combine(tool.on(subject) for tool in (neuron_purity, coset_concentration, key_losses, readout))
    neurons = found.neurons

    in_key_blocks = column(neurons, "key_share", 0) >= CONCENTRATED
    # Rank is undefined in a block where every function has rank one.
    irreps = (column(neurons, "purity", 0) >= CONCENTRATED) & (column(neurons, "rank_one", 1) >= CONCENTRATED)
    concentration = column(neurons, "coset_concentration", 0)
    cosets = concentration >= CONCENTRATED
    unexplained, unexplained_in_null = 1 - concentration, 1 - column(neurons, "coset_concentration_same_rank", 0)
    # The tie keeps rounding from deciding where both leave nothing unexplained.
    forced = cosets & (unexplained > COSET_EVIDENCE * (unexplained_in_null - TIE))
    kinds = np.select(
        [forced, irreps & cosets, irreps, cosets], ["forced", "both", "irreps_only", "cosets_only"], "neither"
    )
    linear = np.array([subject.group.blocks[block].degree == 1 for block in column(neurons, "block")])

    def line(account: str, fits: np.ndarray, **measures: str) -> dict[str, object]:
        values = {key: found.values.get(name, np.nan) for key, name in measures.items()}
        return row(account=account, fitting=weights[fits].sum(), **values)

    table = [
        line(
            "Fourier",
            in_key_blocks,
            neurons_explained="neuron_key_share",
            null="neuron_key_share_null",
            logits_explained="key_logit_share",
        ),
        line(
            "irreps",
            irreps,
            neurons_explained="neuron_purity",
            null="neuron_purity_null",
            logits_explained="readout_r2_characters",
        ),
        line("cosets", cosets & ~forced, neurons_explained="coset_concentration", null="coset_concentration_same_rank"),
    ]
    readings = Readings(accounts=table, neurons=rows("neuron", fits=np.where(weights > 0, kinds, "dead")))
    readings.record("account_", **{kind: weights[kinds == kind].sum() for kind in KINDS})
    return readings.record(
        account_cosets=weights[cosets & ~forced].sum(), account_linear=weights[linear & irreps].sum()
    )
