"""Every asset, by group, in the order in which data flows. Each names its dependencies, and Dagster orders them."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ehrvec.pipeline import validation
from ehrvec.pipeline.analysis.comparison.patient_ids import patient_ids
from ehrvec.pipeline.analysis.comparison.stages import comparison
from ehrvec.pipeline.analysis.evaluation.stages import evaluation
from ehrvec.pipeline.analysis.explanations.population import EXPLAINED, explanations
from ehrvec.pipeline.analysis.scoring.exporting import export_of
from ehrvec.pipeline.analysis.scoring.listing import scoring_samples
from ehrvec.pipeline.analysis.scoring.stages import risk_list, scores
from ehrvec.pipeline.analysis.scoring.vocabulary_check import for_frozen_model
from ehrvec.pipeline.analysis.similarity.stages import similarity_evaluation
from ehrvec.pipeline.analysis.similarity.vectors import patient_vectors, treatment_vectors
from ehrvec.pipeline.cohort.dates import data_end
from ehrvec.pipeline.cohort.splits import splits
from ehrvec.pipeline.cohort.stages import cohort, cohort_limits
from ehrvec.pipeline.engine import Stage
from ehrvec.pipeline.engine.folder import DEMO_EXTRACT, EARLIER
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.features.stages import bundle, feature_stages
from ehrvec.pipeline.report.stages import private, quality, report, training_findings, validation_findings
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.sources.stages import extract, own_samples, reference
from ehrvec.pipeline.tables.codes import code_use, codes, glossary, rollups
from ehrvec.pipeline.tables.common import events, observation_periods, patients, stays, visits
from ehrvec.pipeline.tables.contexts import daily_contexts, visit_contexts
from ehrvec.pipeline.training.embeddings import treatment_embeddings, visit_embeddings
from ehrvec.pipeline.training.exported import ROLLUPS, frozen_model
from ehrvec.pipeline.training.predictions import predictions_of
from ehrvec.pipeline.training.stages import model_stages

Graph = dict[str, Stage]
_Groups = dict[str, Sequence[Stage]]

SCORING_ALONE = ("risk_list", "patient_ids")
"""What a rebuild makes if it fits nothing."""
_NOT_ASSETS = {DEMO_EXTRACT, EARLIER, "latest"}


def graph(settings: Settings) -> Graph:
    """The stages that fit models and score with a pinned one, or those that validate one."""
    groups = (
        _for_validation(validation.validated_model(settings).model)
        if settings.frozen.validation
        else _for_training(settings)
    )
    found: Graph = {}
    for group, stages in groups.items():
        for one in stages:
            if one.name in found.keys() | _NOT_ASSETS:
                raise EhrvecError(f"A model cannot be called {one.name}, since ehrvec uses that name. Choose another.")
            found[one.name] = replace(one, group=group)
    return found


def _tables(splits: Stage, rollups: Stage) -> _Groups:
    return {
        "extract": [extract, reference, own_samples, frozen_model],
        "common": [patients, visits, observation_periods, stays, events, splits, code_use, codes, glossary, rollups],
        "cohort": [data_end, cohort_limits, cohort, quality],
    }


def _for_training(settings: Settings) -> _Groups:
    tuning, *fits = model_stages(settings.models)
    models = [fit.name for fit in fits]
    *windows, features = feature_stages("scoring_samples", "frozen_model", ("frozen_model", ROLLUPS), "scoring_")
    return _tables(splits, rollups) | {
        "contexts": [daily_contexts, visit_contexts],
        "embeddings": [treatment_embeddings, visit_embeddings],
        "features": [bundle, *feature_stages()],
        "models": [tuning, *fits],
        "evaluation": [predictions_of(models), evaluation, patient_ids, comparison],
        "explanations": [explanations],
        "similarity": [treatment_vectors, patient_vectors, similarity_evaluation],
        "report": [training_findings, private, report],
        "scoring": [export_of(models), scoring_samples, *windows, for_frozen_model(features), scores, risk_list],
    }


def _for_validation(model: str) -> _Groups:
    *windows, features = feature_stages()
    explained = tuple(name for name in explanations.deps if name == model or name not in EXPLAINED)
    return _tables(validation.splits, validation.rollups) | {
        "features": [validation.bundle, *windows, for_frozen_model(features)],
        "models": [validation.applied_model(model)],
        "evaluation": [predictions_of([model]), evaluation],
        "explanations": [replace(explanations, deps=explained)],
        "similarity": [patient_vectors] if model in patient_vectors.deps else [],
        "report": [validation_findings, private, report],
    }


def selected(stages: Mapping[str, Stage], names: Iterable[str] | None) -> Graph:
    """The named stages and all that they need. None selects them all."""
    needed = set(stages if names is None else names)
    for name in sorted(needed - stages.keys()):
        near = difflib.get_close_matches(name, stages, n=1)
        advice = f"Did you mean {near[0]}?" if near else f"The assets are: {', '.join(stages)}."
        raise EhrvecError(f"There is no asset {name!r}. {advice}")
    for name in reversed(list(stages)):
        needed.update(stages[name].deps if name in needed else ())
    return {name: one for name, one in stages.items() if name in needed}
