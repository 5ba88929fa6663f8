"""Cross-validation: a stage's jobs are planned once more for each fold, and see that fold's part of every dependency.

An asset keeps a fold's files in `_fold-<n>`. Its other files are of the last fit, which holds no patient out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ehrvec.pipeline.engine import Job, Output, Plan, Skip, Stage, Tree, Work, job
from ehrvec.pipeline.engine.output import FOLD
from ehrvec.pipeline.records import Statistics


@dataclass(frozen=True)
class _FoldPlan(Plan):
    fold: int


def held_out(plan: Plan) -> int | None:
    """The fold whose patients this plan's jobs must not learn from."""
    return plan.fold if isinstance(plan, _FoldPlan) else None


def fold_count(plan: Plan) -> int:
    """That of its dependencies. It is 0 without cross-validation."""
    return max((len(output.statistics.get("folds", ())) for output in plan.values()), default=0)


def output_in_fold(output: Output, fold: int) -> Output:
    """One that is the same in every fold stays as it is."""
    folds = Statistics.of(output).folds
    return output.subfolder(_folder(fold), folds[str(fold)]) if folds else output


def in_fold(plan: Plan, fold: int) -> Plan:
    outputs = {name: output_in_fold(output, fold) for name, output in plan.items()}
    return _FoldPlan(plan.settings, plan.source, plan.buckets, plan.out, outputs, fold)


def cross_validated(stage: Stage, folds: Callable[[Plan], int] = fold_count) -> Stage:
    def plan_folds(plan: Plan) -> list[Job]:
        return [*stage.plan(plan)] + [
            job(f"fold {fold}: {one.name}", _run_in_fold, fold, one)
            for fold in range(folds(plan))
            for one in stage.plan(in_fold(plan, fold))
        ]

    return replace(stage, plan=plan_folds)


def _folder(fold: int) -> str:
    return f"{FOLD}{fold}"


def _run_in_fold(work: Work, fold: int, inner: Job) -> Tree:
    own = replace(work, folder=work.folder / _folder(fold))
    own.folder.mkdir()
    try:
        return {"folds": {str(fold): inner.make(own, *inner.args, **inner.kwargs)}}
    except Skip as skip:
        raise Skip(f"in one of the folds, {skip}") from None
