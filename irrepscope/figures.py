"""Figures fit for a paper. Each function returns a matplotlib Figure, and leaves pyplot alone.

>>> import irrepscope as ir
>>> study = ir.Study("runs/first")
>>> ir.figures.sieve(study.seeds[0]).savefig("sieve.pdf")
"""

from study.figures.activations import attention, neurons
from study.figures.embeddings import embedding, spectrum
from study.figures.phases import phase_diagram
from study.figures.program import sieve
from study.figures.training import progress
from study.figures.trends import against

__all__ = ["against", "attention", "embedding", "neurons", "phase_diagram", "progress", "sieve", "spectrum"]
