"""An estimate with its interval, as figures that pass through the disclosure rules."""

from dataclasses import asdict

from ehrvec.models.statistics.estimates import Draws, estimate
from ehrvec.pipeline.disclosure import figure
from ehrvec.pipeline.store.manifest import Facts

Groups = tuple[int, ...]
"""The patients in each of the groups that a figure tells about."""


def tagged(draws: Draws, groups: Groups) -> Facts:
    """An estimate's value, low, high and sd, each as a figure."""
    return {name: figure(value, *groups) for name, value in asdict(estimate(draws)).items()}
