"""What the report says, and its two copies."""

from collections.abc import Callable

from ehrvec.models.samples import SCORES
from ehrvec.pipeline.engine import Job, Plan, Stage, Tree, job, stage, storing
from ehrvec.pipeline.report.findings import STUDY_SETTINGS, of_training, of_validation
from ehrvec.pipeline.report.quality import QUALITY, quality_findings
from ehrvec.pipeline.report.rendering import render_findings
from ehrvec.pipeline.report.similarity_tables import EMBEDDINGS

FINDINGS = "findings.json"
_FILES_READ = ("extract", "reference", "own_samples", "task_tables")
_COUNTED = ("patients", "visits", "observation_periods", "stays", "events", "splits", "codes", "data_end")


@stage(*_FILES_READ, *_COUNTED, "cohort_limits", "cohort", settings=("task", "split"), kinds=("python",))
def quality(plan: Plan) -> list[Job]:
    """What became of the extract's rows, and how the cohort came about. `ehrvec check` prints it."""
    return [storing(QUALITY, quality_findings(plan))]


def _findings(more: Callable[[Plan], Tree], deps: tuple[str, ...], settings: tuple[str, ...] = ()) -> Stage:
    tables = (
        "quality",
        *_FILES_READ,
        "patients",
        "observation_periods",
        "stays",
        "cohort",
        "visit_windows",
        "features",
    )
    shared = (*tables, "predictions", "evaluation", "recalibration", "explanations")

    @stage(*shared, *deps, settings=(*STUDY_SETTINGS, *settings), kinds=("python",), runs_after_skips=True)
    def findings(plan: Plan) -> list[Job]:
        """Everything that the report says, with the number of patients behind each figure."""
        return [storing(FINDINGS, more(plan))]

    return findings


training_findings = _findings(
    of_training, (*EMBEDDINGS, "treatment_vectors", "tuning", "similarity_evaluation", "comparison", *SCORES)
)
validation_findings = _findings(of_validation, ("frozen_model",), ("frozen",))


@stage("findings", kinds=("html",), kept_as="result")
def private(plan: Plan) -> list[Job]:
    """The report with exact figures. It is as confidential as the extract."""
    return [job("page", render_findings, plan["findings"].files(FINDINGS), shared=False)]


@stage("findings", "private", kinds=("html",), kept_as="result")
def report(plan: Plan) -> list[Job]:
    """The report that is fit to share: small counts hidden, others rounded, and figures on few patients withheld."""
    return [job("page", render_findings, plan["findings"].files(FINDINGS), shared=True)]
