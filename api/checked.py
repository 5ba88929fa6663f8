"""What `check` finds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.queries.builds import frame
from ehrvec.study import paragraphs

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Checked:
    """An extract's quality and its cohort. The figures are exact, and not fit to share."""

    findings: Tree
    """All of it, as `ehrvec check --json` prints it."""

    @property
    def warnings(self) -> list[str]:
        return list(self.findings["warnings"])

    @property
    def splits(self) -> "pd.DataFrame":
        """One row a split, and `all`: patients, samples, those with the outcome, and its rate."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.findings["cohort"]["sides"], "index")[
            ["patients", "samples", "positive", "outcome_rate"]
        ]

    @property
    def flow(self) -> "pd.DataFrame":
        """The index dates that give no sample, by reason, in the order in which the criteria apply.

        A patient counts under the reason that leaves out their last sample.
        """
        return frame(self.findings["cohort"]["left_out"], ["reason", "samples", "patients"])

    @property
    def tables(self) -> "pd.DataFrame":
        """One row a table of the extract: its rows that were read, dropped, kept and repaired."""
        return frame(self.findings["tables"], ["table", "read", "dropped", "kept", "repaired"])

    def lines(self) -> list[str]:
        """The extract, the task and the warnings, in words."""
        source, task, absent = (self.findings[name] for name in ("source", "task", "absent_tables"))
        lines = [
            f"{'Synthetic ' * source['synthetic']}{source['format']}: {source['patients']:,} patients and "
            f"{source['stays']:,} stays. These figures are exact, and not fit to share.",
            f"Task {task['name']}. {' '.join([task['description'], *task['criteria']])}",
        ]
        if source["data_end"]:
            lines.append(f"The extract covers {source['data_start'] or 'the days up'} to {source['data_end']}.")
        if absent:
            lines.append(f"Not in the extract: {', '.join(absent)}.")
        return [*lines, *(f"Warning: {warning}" for warning in self.warnings), *self.findings["advice"]]

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), "", self.splits.to_string()])

    def _repr_html_(self) -> str:
        return paragraphs(self.lines()) + self.splits.to_html() + self.flow.to_html(index=False)
