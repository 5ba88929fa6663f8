"""Exporting any of a build's models."""

from pathlib import Path

from ehrvec.pipeline.analysis.scoring.exporting import Export, chosen_model
from ehrvec.pipeline.engine import Work
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries.builds import Build, Folder
from ehrvec.pipeline.settings.compute import Compute
from ehrvec.pipeline.settings.recorded import recorded_settings
from ehrvec.pipeline.temporary import private_folder


def export(out: Folder, folder: Path | str, model: str | None = None, keep_rare: bool = False) -> str:
    """Write a fitted model to a new folder, and return its name.

    Args:
        out: An output folder.
        folder: Where the model goes. It must not exist, or be empty.
        model: By default the best on validation patients.
        keep_rare: Export the build's model as it is, with the codes of fewer than 11 patients. It is not fit to share.
    """
    target = Path(folder).expanduser().resolve()
    if any(path.is_file() for path in (target, *target.parents)) or any(target.glob("*")):
        raise EhrvecError(f"{folder} is not an empty folder, and cannot be made one. Choose another.")
    build = Build.of(out)
    if build.identity.task.get("validates"):
        raise EhrvecError(
            f"{build.named} holds a validation, and no model of its own. Use the model that was validated."
        )
    name = chosen_model(build.open("evaluation"), model)
    outputs = build.open("evaluation", "bundle", "features", "rollups", name)
    exported = Export.of(outputs, recorded_settings(outputs), name, keep_rare)
    target.parent.mkdir(parents=True, exist_ok=True)
    with private_folder(target.parent) as scratch:
        (scratch / "draft").mkdir(mode=0o700)
        exported.write(Work(scratch / "draft", scratch, 1, Compute().worker_memory_mb))
        (scratch / "draft").rename(target)
    return exported.info.model
