"""Leaving out the cells that could never be trained, before any work begins."""

from algebra.verified import InputError
from model.training.split import seed_split
from study.plan.requests import Plan, Request
from study.store.folder import StudyFolder


def without_untrainable(plan: Plan, folder: StudyFolder) -> Plan:
    """One group that is too small must not cost the user the rest of a campaign. If none is left, that is an error."""
    stored = {cell.experiment for cell in folder.cells()} if folder.exists else set()
    new = [request for request in plan.requests if request.cell.experiment not in stored]
    reasons = {request.cell: reason for request in new if (reason := _why_no_seed_trains(request))}
    kept = [request for request in plan.requests if request.cell not in reasons]
    if not kept:
        raise InputError(next(iter(reasons.values())))
    return plan._replace(requests=kept, left_out=[f"{cell.name} is left out: {why}" for cell, why in reasons.items()])


def _why_no_seed_trains(request: Request) -> str | None:
    reasons = []
    for seed in range(request.cell.seeds):
        try:
            seed_split(request.group, request.cell.settings, seed)
        except InputError as error:
            reasons.append(str(error))
        else:
            return None
    return reasons[0]
