"""Every stage. Each names its own dependencies, and Dagster orders them."""

import difflib
from collections.abc import Iterable

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.report.stages import report
from ehrvec.pipeline.analysis.scoring.exporting import model
from ehrvec.pipeline.analysis.scoring.stages import risk_list
from ehrvec.pipeline.analysis.similarity.vectors import patient_vectors
from ehrvec.pipeline.engine.stage import Stage


def with_upstream(stages: Iterable[Stage]) -> dict[str, Stage]:
    """These stages and all that they need, each after its dependencies."""
    found: dict[str, Stage] = {}

    def visit(stage: Stage) -> None:
        if stage.name not in found:
            for dep in stage.deps:
                visit(dep)
            found[stage.name] = stage

    for stage in stages:
        visit(stage)
    return found


STAGES = with_upstream([report, patient_vectors, model, risk_list])


def selected(names: Iterable[str] | None) -> dict[str, Stage]:
    """The named stages and all that they need. None selects them all."""
    names = list(STAGES if names is None else names)
    for name in names:
        if name not in STAGES:
            near = difflib.get_close_matches(name, STAGES, n=1)
            advice = f"Did you mean {near[0]}?" if near else f"The assets are: {', '.join(STAGES)}."
            raise EhrvecError(f"There is no asset {name!r}. {advice}")
    return with_upstream(STAGES[name] for name in names)
