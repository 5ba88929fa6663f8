"""Opening a study: recognise the source, resolve the task, and initialise the output folder."""

import shutil
from pathlib import Path
from typing import cast

from ehrvec.pipeline.cohort.splits import refuse_unsound_split
from ehrvec.pipeline.cohort.tasks import resolve_task
from ehrvec.pipeline.declarations import check_declarations
from ehrvec.pipeline.engine import Progress
from ehrvec.pipeline.engine.access import restrict
from ehrvec.pipeline.engine.building import Builder
from ehrvec.pipeline.engine.disk import file_faults, flush
from ehrvec.pipeline.engine.folder import DEMO_EXTRACT, IDENTITY, WORK, Identity, read_identity
from ehrvec.pipeline.engine.initialising import initialise
from ehrvec.pipeline.engine.locks import lock
from ehrvec.pipeline.engine.work import no_progress
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.graph import graph
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import expanded
from ehrvec.pipeline.sources.recognising import recognise
from ehrvec.pipeline.sources.registry import DEMO_SOURCE
from ehrvec.pipeline.training.stages import refuse_unusable
from ehrvec.pipeline.validation import settings_for_validation

DEMO_PATIENTS = 2_500


def open_builder(settings: Settings, progress: Progress = no_progress) -> Builder:
    """With no source set, a synthetic extract is written into the output folder, and `progress` hears of that."""
    with file_faults(settings.out):
        settings = settings.model_copy(update={"out": settings.out})
        return _open(settings.with_paths(lambda path: expanded(path).resolve()), progress)


def _open(settings: Settings, progress: Progress) -> Builder:
    out, source, buckets = settings.out, DEMO_SOURCE, 1
    if settings.source:
        if out.is_relative_to(settings.source):
            raise EhrvecError(f"{out} is inside the source, which ehrvec never writes to. Choose a folder outside it.")
        if (out / IDENTITY).exists() and settings.source.is_relative_to(out) and settings.source != out / DEMO_EXTRACT:
            raise EhrvecError(f"The source is inside {out}, which ehrvec writes to. Choose another output folder.")
        extract = recognise(settings.source, settings.reading.encoding)
        source, buckets = extract.source, extract.buckets
    if settings.frozen.validation:
        settings = settings_for_validation(settings, source)
    task, path = resolve_task(settings.task, source, settings.preset == "papers"), settings.source or out / DEMO_EXTRACT
    settings = settings.model_copy(update={"task": task, "source": path})
    refuse_unsound_split(settings.split, task, source)
    stages = graph(settings)
    refuse_unusable(settings.models)

    buckets = settings.compute.buckets or (read_identity(settings.reuse).buckets if settings.reuse else buckets)
    name = path.relative_to(out) if path.is_relative_to(out) else path
    question = task.question | {"validates": settings.frozen.validation}
    wanted = Identity(source=str(name), task=question, buckets=buckets)
    identity = initialise(
        out, wanted, settings.compute.group_access, fits=("bundle", "visit_embeddings", "treatment_embeddings")
    )
    if not path.exists():
        _write_demo(out, settings.compute.group_access, progress)
    return Builder(settings, source, identity.buckets, stages, check_declarations)


def _write_demo(out: Path, group_access: bool, progress: Progress) -> None:
    from ehrvec.pipeline.synth import Format, write_extract

    staging = out / WORK / DEMO_EXTRACT
    draft = staging / "draft"
    with lock(out, f"{DEMO_EXTRACT}.lock"):
        shutil.rmtree(staging, ignore_errors=True)
        if not (out / DEMO_EXTRACT).exists():
            write_extract(draft, cast(Format, DEMO_SOURCE.name), DEMO_PATIENTS, progress=progress)
            for path in filter(Path.is_file, draft.rglob("*")):
                flush(path)
            restrict([draft, *draft.rglob("*")], group_access)
            draft.rename(out / DEMO_EXTRACT)
            staging.rmdir()
