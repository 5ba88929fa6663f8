"""An estimate with its interval, as figures that pass through the disclosure rules."""

from dataclasses import asdict

from ehrvec.models.statistics.estimates import Draws, estimate
from ehrvec.pipeline.disclosure import coarse, figure
from ehrvec.pipeline.store.manifest import Facts

Groups = tuple[int, ...]
"""The patients in each of the groups that a figure tells about."""


def tagged(draws: Draws, groups: Groups, shared_as: float | None = None) -> Facts:
    """An estimate's value, low, high and sd, each as a figure.

    With `shared_as`, the value from rounded counts, the shared interval moves with it. Its middle would otherwise give
    the exact value away.
    """
    found = asdict(estimate(draws))
    shared = {}
    if shared_as is not None and found["value"] is not None:
        ends = [name for name in ("value", "low", "high") if found[name] is not None]
        shared = {name: shared_as + coarse(found[name] - found["value"], max(groups, default=0)) for name in ends}
    return {name: figure(value, *groups, shared_as=shared.get(name)) for name, value in found.items()}
