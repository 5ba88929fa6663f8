"""The stages that replace the fitted ones when an exported model is validated. Each takes a part of that model."""

import pyarrow.parquet as pq

from ehrvec.pipeline.cohort.criteria import without_criteria
from ehrvec.pipeline.cohort.splits import split_jobs, validate_splits
from ehrvec.pipeline.cohort.splits import splits as training_splits
from ehrvec.pipeline.cohort.tasks import REPLACED_BY_A_TABLE
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.engine import WHOLE, Files, Job, Output, Plan, Skip, Stage, Tree, Work, copying, job, stage
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.features.fitted_features import FEATURE_FILES
from ehrvec.pipeline.records import ExtractRead, ModelFits, SplitCounts, rows_of
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import expanded
from ehrvec.pipeline.settings.models import Models
from ehrvec.pipeline.settings.study import Split
from ehrvec.pipeline.settings.task import ATLAS_COHORTS, DATES, Task
from ehrvec.pipeline.sources.registry import source_title
from ehrvec.pipeline.sources.source import Source
from ehrvec.pipeline.training.exported import (
    FIT_FILES,
    ROLLUPS,
    FrozenModel,
    ModelInfo,
    patients_fingerprint,
    read_model_info,
    require_atlas_cohorts,
)
from ehrvec.pipeline.training.fits import TrainingData
from ehrvec.pipeline.training.fitted import load_fit

_SELECTING = ("include", "exclude", "washout_days", "minimum_age")


def settings_for_validation(settings: Settings, source: Source) -> Settings:
    """The exported model's own task, and at its own site its own split."""
    info = validated_model(settings)
    same_site, own = settings.frozen.validation == "same_site", info.settings
    if same_site and source.name != info.format:
        raise EhrvecError(
            f"The model was trained on {source_title(info.format)} and this extract is {source.title}, so its test "
            "patients cannot be told by their ids. Validate it as at another site."
        )
    if same_site and (info.split.folds or info.recalibrated_on):
        cause = "recalibrated on its test patients" if info.recalibrated_on else "fitted on all patients of its site"
        raise EhrvecError(f"This model was {cause}, so it has none left to test there. Validate it on other patients.")
    changes = {
        "task": _task_for_validation(info, settings.task),
        "stays": own.stays.model_copy(update=settings.stays.given()),
        "split": own.split if same_site else Split(),
        "codes": own.codes,
        "models": Models(fit=(info.model,)),
    }
    return settings.model_copy(update=changes)


def _task_for_validation(info: ModelInfo, local: Task) -> Task:
    task = info.task_here(local)
    changes = local.model_dump(include={*DATES, "table"}) | {"busiest_window_quantile": None}
    if local.table:
        name = f"{str(task.name)[:45]}, own samples" if task.index else task.name
        changes |= Task().model_dump(include=set(REPLACED_BY_A_TABLE)) | {"name": name}
        changes |= {name: getattr(local, name) for name in _SELECTING if name in local.model_fields_set}
        return without_criteria(task).model_copy(
            update=changes | {"hide_discharge": task.hide_discharge or local.hide_discharge}
        )
    if not task.index:
        raise EhrvecError("This model was trained on its site's own table of samples. Give yours in task.table.")
    for name in (name for name in _SELECTING if name in local.model_fields_set):
        given, own = getattr(local, name), getattr(task, name)
        if not (set(given) <= set(own) if isinstance(given, tuple) else given == own):
            raise EhrvecError(
                f"task.{name} is not the model's own, and a validation selects as the model was trained. Leave it out, "
                "or give your own samples in task.table. A query must be unchanged."
            )
    require_atlas_cohorts(task, "your own samples in task.table", *ATLAS_COHORTS)
    return task.model_copy(update=changes)


def validated_model(settings: Settings) -> ModelInfo:
    if not settings.frozen.model:
        raise EhrvecError("frozen.validation needs frozen.model: the folder of an exported model.")
    return read_model_info(expanded(settings.frozen.model))


def _sample_test_patients(plan: Plan, work: Work, table: Output) -> Tree:
    return validate_splits(plan, work, table) | {"sampled": ["test"]}


@stage(
    *training_splits.deps,
    "extract",
    "frozen_model",
    settings=("split", "frozen"),
    record=SplitCounts,
    validate=_sample_test_patients,
)
def splits(plan: Plan) -> list[Job]:
    """One row a patient. At the model's own site it has its own test patients, and at another every patient is one."""
    other_site = plan.settings.frozen.validation == "other_site"
    info, fingerprint = FrozenModel.of(plan).info, patients_fingerprint(ExtractRead.of(plan))
    if other_site and fingerprint == info.patients_fingerprint:
        raise EhrvecError("This is the extract that the model was trained on. Validate it as at the same site.")
    if fingerprint in info.recalibrated_on:
        raise EhrvecError("This is the extract that the model was recalibrated on. That run's report judges it.")
    return split_jobs(plan, test_everyone=other_site)


@stage("frozen_model", settings=("codes",), kinds=("python",))
def rollups(plan: Plan) -> list[Job]:
    """One row a token that the model replaces by its ingredient, class or group."""
    return [copying(plan["frozen_model"].files(ROLLUPS), [WHOLE], {})]


@stage("frozen_model", "cohort", kinds=("python",))
def bundle(plan: Plan) -> list[Job]:
    """The model's own vocabulary, vectors, groups and scaling."""
    if not rows_of(plan["cohort"]):
        raise Skip("the cohort has no samples")
    files = plan["frozen_model"].files(*FEATURE_FILES)
    return [copying(files, FEATURE_FILES, {"rows": count(pq.read_metadata(files.paths[0]).num_rows)})]


def applied_model(name: str) -> Stage:
    def plan_risks(plan: Plan) -> list[Job]:
        data = TrainingData.of(plan, plan.settings.evaluation.threshold)
        return [job("apply", _apply, name, plan["frozen_model"].files(*FIT_FILES), data)]

    deps, description = ("frozen_model", "bundle", "features"), "The exported model as it is, and its risks here."
    return Stage(name, description, plan_risks, deps, ("models", "evaluation"), ModelFits, ("python",), kept_as="fit")


def _apply(work: Work, name: str, fit: Files, data: TrainingData) -> Tree:
    return data.store(work, name, load_fit(fit), 0)
