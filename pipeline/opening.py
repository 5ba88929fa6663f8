"""Opening a study: recognise the source, resolve the task, and claim the output folder."""

import shutil
from pathlib import Path

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.training.exported import read_model_info
from ehrvec.pipeline.sources.raw_tables import FORMAT_NAMES
from ehrvec.pipeline.sources.recognising import recognise
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.learning import Models
from ehrvec.pipeline.settings.loading import expanded
from ehrvec.pipeline.settings.section import Format
from ehrvec.pipeline.settings.study import Split
from ehrvec.pipeline.settings.task import DATES
from ehrvec.pipeline.engine.access import restrict
from ehrvec.pipeline.engine.building import Study
from ehrvec.pipeline.engine.initialising import claim
from ehrvec.pipeline.engine.disk import flush
from ehrvec.pipeline.engine.faults import file_faults
from ehrvec.pipeline.engine.folder import DEMO_EXTRACT, IDENTITY, WORK, Identity, read_identity
from ehrvec.pipeline.engine.locks import lock
from ehrvec.pipeline.engine.work import Progress, no_progress

DEMO_PATIENTS = 2_500


def open_builder(settings: Settings, progress: Progress = no_progress) -> Study:
    """With no source set, a synthetic extract is written into the output folder, and `progress` hears of that."""
    with file_faults(settings.out):
        return _open(settings.model_copy(update={"out": settings.out}).with_paths(_absolute), progress)


def _absolute(path: Path) -> Path:
    return expanded(path).resolve()


def _open(settings: Settings, progress: Progress) -> Study:
    out = settings.out
    format: Format = "omop"
    buckets = 1
    if settings.source:
        if out.is_relative_to(settings.source):
            raise EhrvecError(f"{out} is inside the source, which ehrvec never writes to. Choose a folder outside it.")
        if (out / IDENTITY).exists() and settings.source.is_relative_to(out) and settings.source != out / DEMO_EXTRACT:
            raise EhrvecError(f"The source is inside {out}, which ehrvec writes to. Choose another output folder.")
        source = recognise(settings.source, settings.reading.encoding)
        format, buckets = source.format, source.buckets
    if settings.frozen.validation:
        settings = _for_validation(settings, format)
    task = settings.task
    if settings.preset == "papers" and not (task.name or task.table):
        task = task.model_copy(update={"name": "paper" if format == "omop" else "hospitalization"})
    task = task.resolved(format)
    settings = settings.model_copy(update={"task": task, "source": settings.source or out / DEMO_EXTRACT})
    _refuse_unsound_split(settings, format)

    assert settings.source is not None
    buckets = settings.compute.buckets or (read_identity(settings.reuse).buckets if settings.reuse else buckets)
    name = settings.source.relative_to(out) if settings.source.is_relative_to(out) else settings.source
    question = task.question | {"validates": settings.frozen.validation}
    identity = initialise(out, Identity(source=str(name), task=question, buckets=buckets), settings.compute.group_access)
    if not settings.source.exists():
        _write_demo(out, format, settings.compute.group_access, progress)
    return Study(settings, format, identity.buckets)


def _write_demo(out: Path, format: Format, group_access: bool, progress: Progress) -> None:
    from ehrvec.pipeline.synth import write_extract

    staging = out / WORK / DEMO_EXTRACT
    draft = staging / "draft"
    with lock(out, f"{DEMO_EXTRACT}.lock"):
        shutil.rmtree(staging, ignore_errors=True)
        if not (out / DEMO_EXTRACT).exists():
            write_extract(draft, format, DEMO_PATIENTS, progress=progress)
            for path in filter(Path.is_file, draft.rglob("*")):
                flush(path)
            restrict([draft, *draft.rglob("*")], group_access)
            draft.rename(out / DEMO_EXTRACT)
            staging.rmdir()


def _for_validation(settings: Settings, format: Format) -> Settings:
    """The frozen model's own task, and at its own site its own split."""
    if not settings.frozen.model:
        raise EhrvecError("frozen.validation needs frozen.model: the folder of an exported model.")
    info = read_model_info(settings.frozen.model)
    same_site = settings.frozen.validation == "same_site"
    if same_site and format != info.format:
        raise EhrvecError(
            f"The model was trained on {FORMAT_NAMES[info.format]} and this extract is {FORMAT_NAMES[format]}, so its "
            "test patients cannot be told by their ids. Validate it as at another site."
        )
    if not (info.task.index or settings.task.table):
        raise EhrvecError("This model was trained on its site's own table of samples. Give yours in task.table.")
    own = settings.task.model_dump(include={*DATES, "table"}) | {"busiest_window_quantile": None}
    stays = info.stays.model_copy(update=settings.stays.model_dump(exclude_unset=True))
    models = Models(fit=(info.model,))
    split = info.split if same_site else Split()
    task = info.task.model_copy(update=own)
    return settings.model_copy(
        update={"task": task, "stays": stays, "split": split, "codes": info.codes, "models": models}
    )


def _refuse_unsound_split(settings: Settings, format: Format) -> None:
    if not settings.split.test_from:
        return
    if format == "mimic3":
        raise EhrvecError(
            "split.test_from needs real time, and MIMIC-III shifts each patient's dates by an unknown amount. "
            "Leave it unset."
        )
    if format == "mimic4" and (settings.split.test_from.month, settings.split.test_from.day) != (1, 1):
        raise EhrvecError(
            "MIMIC-IV gives real time only to the year. Set split.test_from to a 1 January, as 2017-01-01."
        )
    if not settings.task.horizon_days:
        raise EhrvecError("split.test_from needs task.horizon_days, to tell which labels are known before the cut.")
