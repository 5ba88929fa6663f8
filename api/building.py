"""Building a study, and looking into an extract first."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ehrvec.checked import Checked
from ehrvec.pipeline.disclosure import exact
from ehrvec.pipeline.engine.folder import IDENTITY
from ehrvec.pipeline.engine.work import no_progress
from ehrvec.pipeline.graph import graph, selected
from ehrvec.pipeline.opening import open_builder
from ehrvec.pipeline.queries.builds import Build, frame
from ehrvec.pipeline.queries.code_search import COLUMNS, search_codes, search_words
from ehrvec.pipeline.report.quality import QUALITY
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.loading import keyword_settings
from ehrvec.pipeline.temporary import private_folder
from ehrvec.progress import Terminal, watching
from ehrvec.study import Study

if TYPE_CHECKING:
    import pandas as pd


def run(
    source: Path | str | None = None,
    out: Path | str | None = None,
    *,
    config: Path | str | None = None,
    select: Sequence[str] | None = None,
    progress: bool | Terminal = True,
    **settings: Any,
) -> Study:
    """Build an extract to the report. What is up to date is kept.

    Args:
        source: A folder of tables, or a DuckDB file. Without one, here or in `config`, a synthetic extract is made.
        out: The output folder. It holds one task on one source.
        config: A settings file.
        select: Build only these assets, and what they need.
        progress: Whether to print each asset as it is built, and any warnings.
        **settings: Any setting, laid over the file's, as `task="readmission"` or `models={"fit": ["lr"]}`.

    Raises:
        EhrvecError: With a message that names the cause and the way out.
    """
    given = keyword_settings(config, source=source, out=out, **settings)
    _build(given, [select] if isinstance(select, str) else select, progress, lists_assets=True)
    return Study(given.out)


def check(
    source: Path | str,
    out: Path | str | None = None,
    *,
    config: Path | str | None = None,
    progress: bool | Terminal = True,
    **settings: Any,
) -> Checked:
    """Data quality and the cohort, before any training.

    With `out` the tables are kept, so that another definition is tried in seconds, and `run` goes on from them.
    """
    with private_folder() as scratch:
        given = keyword_settings(config, source=source, out=out or scratch, **settings)
        _build(given, ["quality"], progress, lists_assets=False)
        return Checked(exact(Build(given.out).open("quality")["quality"].files(QUALITY).json()))


def codes(
    source: Path | str,
    text: str,
    *,
    config: Path | str | None = None,
    progress: bool | Terminal = True,
    **settings: Any,
) -> "pd.DataFrame":
    """The tokens, clinical groups and ingredients with all these words in their name, and their exact patients.

    `source` is an extract, or for an answer at once an output folder. Each `pattern` can stand in a task's criteria.
    """
    search_words(text)
    if (Path(source).expanduser() / IDENTITY).exists():
        return frame(search_codes(Build(source), text), COLUMNS)
    with private_folder() as scratch:
        given = keyword_settings(config, source=source, out=scratch, **settings)
        # The task is what is being written, and so may not hold yet.
        _build(Settings.model_validate(given.given() | {"task": {}}), ["codes"], progress, lists_assets=False)
        return frame(search_codes(Build(scratch), text), COLUMNS)


def _build(settings: Settings, select: Sequence[str] | None, progress: bool | Terminal, lists_assets: bool) -> None:
    with watching(progress, lists_assets) as watcher:
        # Whatever can be refused at a glance is refused before Dagster loads.
        selected(graph(settings), select)
        open_builder(settings, watcher.started("source") if watcher else no_progress)
        from ehrvec.assets import materialize

        materialize(settings, select, watcher)
