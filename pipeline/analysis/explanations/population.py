"""What drives the risks of test patients, and whether the explanations are true to the model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import scipy
from numpy.typing import NDArray

from ehrvec.models import attribution
from ehrvec.models.faithfulness import faithfulness
from ehrvec.models.samples import Samples
from ehrvec.pipeline.analysis.explanations.reasons import CodeGroups, window_totals
from ehrvec.pipeline.analysis.intervals import PatientMeans
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, code, count, figure, row
from ehrvec.pipeline.engine import Files, Job, Plan, Skip, Tree, Work, job, seed_for, stage
from ehrvec.pipeline.features.feature_table import as_samples
from ehrvec.pipeline.features.fitted_features import FEATURE_FILES, Features
from ehrvec.pipeline.folds import in_fold
from ehrvec.pipeline.records import Document
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.training.fits import fit_files
from ehrvec.pipeline.training.fitted import load_fit
from ehrvec.sql import Sql

MOST_SAMPLES = 1000
REMOVED = 3
LISTED, CAUSES, LISTED_A_CAUSE = 15, 5, 5

EXPLAINED = ("patient2vec", "retain")
_SAMPLES = Sql("analysis/explanations/samples")
_TABLES = ("features", "cohort", "stays", "events", "codes")


@stage(
    *EXPLAINED,
    "bundle",
    *_TABLES,
    settings=("task", "evaluation", "seed"),
    record=Document,
    kinds=("pytorch",),
    runs_after_skips=True,
    parallel=False,
)
def explanations(plan: Plan) -> list[Job]:
    """The groups and windows that drive test patients' risks, and how faithful attention and contributions are."""
    plan = in_fold(plan, 0)
    fitted = [name for name in EXPLAINED if name in plan and not plan[name].skipped]
    if not fitted:
        raise Skip(plan["features"].skipped or "neither patient2vec nor retain is in models.fit")
    settings, seed = plan.settings, seed_for(plan.settings.seed, "explanations")
    shared = (
        plan["bundle"].files(*FEATURE_FILES),
        plan.tables(*_TABLES),
        settings.task,
        settings.evaluation.bootstrap_draws,
    )
    return [job(name, _explain, name, plan[name].files(*fit_files(0)), *shared, seed) for name in fitted]


def scorers(name: str) -> dict[str, Callable[[Any, Samples], scipy.sparse.csr_array]]:
    """The ways in which a model's codes can be scored."""
    own: dict[str, dict[str, Callable[[Any, Samples], scipy.sparse.csr_array]]] = {
        "patient2vec": {"attention": attribution.attention},
        "retain": {"own_contributions": attribution.retain_contributions},
    }
    return {"contributions": attribution.contributions} | own.get(name, {})


def _explain(
    work: Work, name: str, fit: Files, fitted: Files, tables: dict[str, Files], task: Task, draws: int, seed: int
) -> Tree:
    with connect(work, tables, most_samples=MOST_SAMPLES, outcome=task.outcome) as database:
        rows = database.arrow(_SAMPLES)
    if not len(rows):
        return {}
    known, model = Features.load(fitted.folder), load_fit(fit).estimator
    samples, subjects = as_samples(rows, len(known.vocabulary)), rows["subject_id"].to_numpy()
    scores = {kind: score(model, samples) for kind, score in scorers(name).items()}

    faithful = {}
    for kind, scored in scores.items():
        removal = faithfulness(model, samples, scored, REMOVED, seed)
        if (telling := removal.code_counts > REMOVED).any():
            means = PatientMeans(subjects[telling], draws, seed)
            top, random = (means.of(np.abs(change[telling])) for change in (removal.top, removal.random))
            found = {"top": top, "random": random, "gap": top - random}
            estimates = {part: means.tagged(drawn) for part, drawn in found.items()}
            faithful[kind] = row(estimates | {"patients": count(means.patients)}, means.patients)
    statistics: Tree = {"faithfulness": {name: faithful}}
    if name == "patient2vec" and rows["label"].to_numpy().any():
        statistics["population"] = _population(rows, samples, scores, CodeGroups.of(known), task)
    return statistics


def _population(
    rows: pa.Table, samples: Samples, scores: dict[str, scipy.sparse.csr_array], groups: CodeGroups, task: Task
) -> Tree:
    subjects, positive = rows["subject_id"].to_numpy(), rows["label"].to_numpy()
    held = groups.by_sample(samples.windows, task.window_count) > 0
    by_group = {kind: groups.by_sample(scored, task.window_count) for kind, scored in scores.items()}

    def patients(chosen: NDArray[np.bool_]) -> int:
        return len(np.unique(subjects[chosen]))

    def leading(chosen: NDArray[np.bool_], by: str, most: int, kind: str = "") -> list[Tree]:
        holders = np.array([patients(chosen & column) for column in held.T.toarray()])
        means = {
            # Where it is present. A mean over everyone would list what is common, and not what is attended to.
            "attention": by_group["attention"][chosen].sum(axis=0) / held[chosen].sum(axis=0).clip(1),
            "contributions": by_group["contributions"][chosen].mean(axis=0),
        }
        order = [at for at in np.argsort(-means[by], kind="stable") if groups.kinds[at].startswith(kind)]
        listed = [at for at in order if holders[at] >= FEWEST_PATIENTS] or [at for at in order if holders[at] > 1]
        return [
            row(
                {"group": code(groups.names[at], holders[at]), "kind": groups.kinds[at], "patients": count(holders[at])}
                | {name: figure(mean[at], holders[at]) for name, mean in means.items()},
                holders[at],
            )
            for at in listed[:most]
        ]

    admitted = np.array(rows["admitted_with"].fill_null("").to_pylist())
    causes = Counter(
        cause for cause, _ in sorted(set(zip(admitted[positive], subjects[positive], strict=True))) if cause
    )
    filled = window_totals(samples.windows, task.window_count) > 0
    entries = window_totals(samples.windows > 0, task.window_count)
    by_window = {kind: window_totals(scored, task.window_count) for kind, scored in scores.items()}
    sizes = window_totals(abs(scores["contributions"]), task.window_count)
    attention = by_window["attention"] / by_window["attention"].sum(axis=1, keepdims=True).clip(1e-12)
    found = {
        "patients": count(patients(positive)),
        "by_attention": leading(positive, "attention", LISTED),
        "by_contribution": leading(positive, "contributions", LISTED),
        "by_cause": [
            row(
                {
                    "admitted_with": code(str(cause), theirs),
                    "patients": count(theirs),
                    "groups": leading(positive & (admitted == cause), "attention", LISTED_A_CAUSE, "dx"),
                },
                theirs,
            )
            for cause, theirs in causes.most_common(CAUSES)
        ],
        "by_window": [
            {
                "days_before": task.time_before(at),
                "attention": figure(attention[positive, at].mean(), theirs),
                "contributions": figure(by_window["contributions"][positive, at].mean(), theirs),
                "size_a_code": figure(
                    sizes[positive, at].sum() / entries[positive, at].sum() if theirs else None, theirs
                ),
            }
            for at in range(task.window_count)
            for theirs in [patients(positive & filled[:, at])]
        ],
    }
    return row(found, patients(positive))
