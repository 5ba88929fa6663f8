"""From raw MIMIC or OMOP tables to code embeddings, Patient2Vec and an evaluation report.

study = ehrvec.run("mimic-iv", "out", task="readmission")
study.metrics
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ehrvec.building import check, codes, run
    from ehrvec.checked import Checked
    from ehrvec.pipeline.errors import EhrvecError
    from ehrvec.study import Study, compare, open

__all__ = ["Checked", "EhrvecError", "Study", "check", "codes", "compare", "open", "run"]

# Every command and every subpackage passes through here, so nothing is imported until it is asked for.
_HOMES = dict.fromkeys(("check", "codes", "run"), "building") | {"Checked": "checked", "EhrvecError": "pipeline.errors"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'ehrvec' has no attribute {name!r}")
    return getattr(import_module(f"ehrvec.{_HOMES.get(name, 'study')}"), name)


def __dir__() -> list[str]:
    return __all__
