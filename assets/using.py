"""Scoring, explaining and validating with a fitted model, each as a selection of the assets."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ehrvec.assets.definitions import Watcher
from ehrvec.assets.running import materialize
from ehrvec.pipeline.cohort.stages import SELECTED_FROM
from ehrvec.pipeline.engine import Output, Tree
from ehrvec.pipeline.engine.folder import IDENTITY, read_identity
from ehrvec.pipeline.engine.output import read_outputs
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries.builds import Build
from ehrvec.pipeline.queries.explanation import as_frame, explanation
from ehrvec.pipeline.queries.exports import export
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import with_changes
from ehrvec.pipeline.settings.recorded import recorded_settings
from ehrvec.pipeline.settings.task import ATLAS_COHORTS, DATES, Task
from ehrvec.pipeline.sources.recognising import recognise
from ehrvec.pipeline.temporary import private_folder
from ehrvec.pipeline.training.exported import read_model_info

if TYPE_CHECKING:
    import pandas as pd


def predict(
    fitted: Path | str,
    source: Path | str,
    *,
    as_of: date | str | None = None,
    model: str | None = None,
    top: int | None = None,
    table: Path | str | None = None,
    settings: Settings | None = None,
    watcher: Watcher | None = None,
) -> "pd.DataFrame":
    """The patients of an extract by rank of risk. It needs no labels, and nothing is refitted.

    Args:
        fitted: An output folder, or an exported model.
        source: The extract to score.
        as_of: The day to score on, by default the data end.
        model: Which of an output folder's models, by default its best on validation patients.
        top: List only this many.
        table: A file of whom to score, in place of the model's cohort.
        settings: For `reading`, `reference`, `stays`, `task.data_start`, `task.data_end`, `scoring` and `compute`.
    """
    with scored(
        fitted, source, model, settings or Settings(), {"as_of": as_of, "top": top, "table": table}, watcher
    ) as outputs:
        listed: pd.DataFrame = outputs["risk_list"].table().read().to_pandas()
        return listed


def explain(
    fitted: Path | str,
    source: Path | str,
    patient: int | str,
    *,
    as_of: date | str | None = None,
    model: str | None = None,
    table: Path | str | None = None,
    settings: Settings | None = None,
) -> "pd.DataFrame":
    """The codes behind one row of what `predict` gives for the same arguments, as `queries.explain` lists them."""
    return as_frame(explained(fitted, source, patient, as_of, model, table, settings or Settings()))


def explained(
    fitted: Path | str,
    source: Path | str,
    patient: int | str,
    as_of: date | str | None,
    model: str | None,
    table: Path | str | None,
    settings: Settings,
    watcher: Watcher | None = None,
) -> Tree:
    tables = ["scoring_table", "scoring_icu_stays", *SELECTED_FROM]
    with _built(fitted, source, model, settings, {"table": table}, tables, watcher) as out:
        return explanation(out, patient, as_of or settings.scoring.as_of, None)


@contextmanager
def scored(
    fitted: Path | str,
    source: Path | str,
    model: str | None,
    settings: Settings,
    scoring: dict[str, Any],
    watcher: Watcher | None = None,
) -> Iterator[dict[str, Output]]:
    """The risk list and what it was built from, for as long as the block lasts."""
    with _built(fitted, source, model, settings, scoring, ["risk_list"], watcher) as out:
        yield read_outputs(out, "risk_list")


@contextmanager
def _built(
    fitted: Path | str,
    source: Path | str,
    model: str | None,
    settings: Settings,
    scoring: dict[str, Any],
    assets: list[str],
    watcher: Watcher | None,
) -> Iterator[Path]:
    """A private output folder with the model pinned, which lasts as long as the block."""
    with private_folder() as scratch:
        given = {name: value for name, value in scoring.items() if value is not None}
        changes = {"out": scratch / "build", "scoring": given, "frozen": {"validation": None}}
        materialize(_with_model(settings, Path(fitted), Path(source), model, scratch, changes), assets, watcher)
        yield scratch / "build"


def validate(
    fitted: Path | str,
    source: Path | str,
    out: Path | str,
    *,
    site: Literal["same", "other"],
    model: str | None = None,
    recalibrate: bool = False,
    settings: Settings | None = None,
    watcher: Watcher | None = None,
) -> "pd.DataFrame":
    """Evaluate a frozen model on another extract, and write the report to `out`. Returns its metrics, exactly.

    At the `same` site only the model's own test patients are used, since the rest may have trained it.
    With `recalibrate`, `out/model` is the model with its intercept and slope fitted to this extract.
    """
    from ehrvec.pipeline.queries.studies import metrics

    if site not in ("same", "other"):
        raise EhrvecError("site must be `same`, if this extract may hold the model's training patients, or `other`.")
    with private_folder() as scratch:
        changes = {
            "out": Path(out),
            "frozen": {"validation": f"{site}_site"} | ({"recalibrate": True} if recalibrate else {}),
        }
        materialize(
            _with_model(settings or Settings(), Path(fitted), Path(source), model, scratch, changes),
            None,
            watcher,
        )
    if reason := read_outputs(Path(out).expanduser(), "evaluation")["evaluation"].skipped:
        raise EhrvecError(f"The model could not be evaluated: {reason}. The report has the cohort's flow.")
    if recalibrate and (reason := read_outputs(Path(out).expanduser(), "model")["model"].skipped):
        raise EhrvecError(f"The model was evaluated, and the report is in {out}. It was not recalibrated: {reason}.")
    return metrics(Build(out)).set_index("metric").rename_axis(None)[["value", "low", "high"]]


def _with_model(
    settings: Settings, fitted: Path, source: Path, model: str | None, scratch: Path, changes: dict[str, Any]
) -> Settings:
    """A build's model is exported whole, and the build lends its tables and its way of reading them."""
    fitted = fitted.expanduser()
    lent: dict[str, Any] = {}
    if (fitted / IDENTITY).exists():
        built = recorded_settings(read_outputs(fitted, "cohort"))
        lent = {"reuse": fitted}
        if same_source := (fitted / read_identity(fitted).source).resolve() == source.expanduser().resolve():
            lent |= {
                "reading": built.reading,
                "reference": built.reference,
                "task": built.task.model_dump(include=DATES),
            }
        lent["task"] = lent.get("task", {}) | _own_rules(built.task, same_source, changes["frozen"]["validation"])
        # Exporting loads torch, so a wrong source is refused first.
        recognise(source.expanduser(), with_changes(settings, {}, under=lent).reading.encoding)
        export(fitted, scratch / "model", model, keep_rare=True)
        fitted = scratch / "model"
    elif model not in (None, held := read_model_info(fitted).model):
        raise EhrvecError(f"{fitted} holds {held} alone. Export {model} from its output folder.")
    changes["frozen"]["model"] = fitted
    lent["stays"] = read_model_info(fitted).settings.stays
    return with_changes(settings, changes | {"source": source}, under=lent)


def _own_rules(task: Task, same_source: bool, validation: str | None) -> dict[str, Any]:
    """A build's task, if it has queries or ATLAS cohorts, which an export does not carry, and they hold here too."""
    cohorts = [cohort for name in ATLAS_COHORTS if (cohort := getattr(task, name))]
    hold = validation != "other_site" and (same_source or not any(cohort.table for cohort in cohorts))
    if not task.index or not (cohorts or any(criterion.sql for criterion, _ in task.criteria)):
        return {}
    return task.model_dump(exclude=DATES) if hold or not cohorts else {}
