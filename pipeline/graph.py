"""Every asset, by group, in the order in which data flows. Each names its dependencies, and Dagster orders them."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ehrvec.pipeline import validation
from ehrvec.pipeline.analysis.comparison.patient_ids import patient_ids
from ehrvec.pipeline.analysis.comparison.stages import comparison
from ehrvec.pipeline.analysis.evaluation.stages import evaluation
from ehrvec.pipeline.analysis.explanations.population import EXPLAINED, explanations
from ehrvec.pipeline.analysis.scoring import recalibrating
from ehrvec.pipeline.analysis.scoring.exporting import export_of
from ehrvec.pipeline.analysis.scoring.listing import scoring_icu_stays, scoring_samples, scoring_table
from ehrvec.pipeline.analysis.scoring.stages import risk_list, scores
from ehrvec.pipeline.analysis.scoring.vocabulary_check import for_frozen_model
from ehrvec.pipeline.analysis.similarity.stages import similarity_evaluation
from ehrvec.pipeline.analysis.similarity.vectors import patient_vectors, treatment_vectors
from ehrvec.pipeline.cohort.dates import data_end
from ehrvec.pipeline.cohort.splits import splits
from ehrvec.pipeline.cohort.stages import cohort, cohort_limits_of
from ehrvec.pipeline.engine import Stage
from ehrvec.pipeline.engine.folder import DEMO_EXTRACT, EARLIER
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.features.stages import bundle, feature_stages
from ehrvec.pipeline.folds import cross_validated, fold_count
from ehrvec.pipeline.report.stages import private, quality, report, training_findings, validation_findings
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.sources.own_tables import own_samples, task_tables
from ehrvec.pipeline.sources.stages import extract, reference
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


def _tables(splits: Stage, rollups: Stage, cohort_limits: Stage) -> _Groups:
    # With a reference folder, training patients' prescriptions decide a drug's class.
    use = cross_validated(code_use, lambda plan: fold_count(plan) if plan.settings.reference else 0)
    named = [use, cross_validated(codes), cross_validated(glossary)]
    return {
        "extract": [extract, reference, own_samples, task_tables, frozen_model],
        "common": [patients, visits, observation_periods, stays, events, splits, *named, rollups],
        "cohort": [data_end, cohort_limits, cohort, quality],
    }


def _for_training(settings: Settings) -> _Groups:
    tuning, *fits = map(cross_validated, model_stages(settings.models))
    models = [fit.name for fit in fits]
    *windows, features = feature_stages()
    *scoring_windows, scoring_features = feature_stages(
        "scoring_samples", "frozen_model", ("frozen_model", ROLLUPS), "scoring_"
    )
    split = cross_validated(splits, lambda plan: plan.settings.split.folds or 0)
    scoring = [
        scoring_table,
        scoring_icu_stays,
        scoring_samples,
        *scoring_windows,
        for_frozen_model(scoring_features),
        scores,
        risk_list,
    ]
    return _tables(split, rollups, cohort_limits_of(strict=True)) | {
        "contexts": [daily_contexts, visit_contexts],
        "embeddings": [treatment_embeddings, cross_validated(visit_embeddings)],
        "features": [cross_validated(bundle), *windows, cross_validated(features)],
        "models": [tuning, *fits],
        "evaluation": [predictions_of(models), evaluation, recalibrating.in_training, patient_ids, comparison],
        "explanations": [explanations],
        "similarity": [treatment_vectors, patient_vectors, similarity_evaluation],
        "report": [training_findings, private, report],
        "scoring": [export_of(models), *scoring],
    }


def _for_validation(model: str) -> _Groups:
    *windows, features = feature_stages()
    explained = tuple(name for name in explanations.deps if name == model or name not in EXPLAINED)
    return _tables(validation.splits, validation.rollups, cohort_limits_of(strict=False)) | {
        "features": [validation.bundle, *windows, for_frozen_model(features)],
        "models": [validation.applied_model(model)],
        "evaluation": [predictions_of([model]), evaluation],
        "scoring": [recalibrating.recalibration, recalibrating.model],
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
