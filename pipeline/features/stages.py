"""From any samples to a model's input. Training, validation and scoring all go through these stages."""

from dataclasses import replace

from ehrvec.pipeline.engine import WHOLE, Check, Files, Job, Output, Plan, Stage, Tree, Work, job, stage
from ehrvec.pipeline.features.feature_table import write_features
from ehrvec.pipeline.features.fitted_features import FEATURE_FILES, fit_features
from ehrvec.pipeline.folds import held_out
from ehrvec.pipeline.records import CohortCounts, FeatureCounts, Sampled, ScoreCounts, WindowCounts, rows_of
from ehrvec.pipeline.tables.sql_chains import by_bucket, token_steps
from ehrvec.sql import Sql

FILLED = Check("windows_hold_codes", "At least one sample in twenty has a code in its windows.", blocking=False)


def window_steps() -> list[Sql]:
    """From `samples` to `visit_windows`."""
    return [*token_steps(), Sql("features/window_codes"), Sql("features/visit_windows")]


def care_steps() -> list[Sql]:
    return [Sql("features/care_counts")]


def score_steps() -> list[Sql]:
    return [Sql("features/comorbidities"), Sql("features/clinical_scores")]


@stage("visit_embeddings", "cohort", kinds=("numpy",))
def bundle(plan: Plan) -> list[Job]:
    """What features are made with: the vocabulary, standardised vectors, groups and scaling, from training patients."""
    tables = plan["visit_embeddings"].table(), plan["cohort"].table()
    return [job("fit", fit_features, *tables, CohortCounts.of(plan).covariates, held_out(plan))]


def feature_stages(
    samples: str = "cohort", fitted: str = "bundle", rollups: tuple[str, str] = ("rollups", WHOLE), prefix: str = ""
) -> list[Stage]:
    """The windows, the counts of care, the clinical scores and the features.

    Args:
        samples: The asset whose samples they are of.
        fitted: The asset that has the vocabulary and the scaling.
        rollups: The asset and the file that say what drugs are rolled up to.
        prefix: Put before the four names.
    """

    def from_samples(plan: Plan, steps: list[Sql], order: str, counts: list[Sql], **more: Files) -> list[Job]:
        shape: Tree = Sampled.of(plan[samples]).windows | {"emergency_lead_days": plan.source.emergency_lead_days}
        return by_bucket(plan, steps, order, counts, lambda at: more | {"samples": plan[samples].table(at)}, **shape)

    def warn_of_empty_windows(plan: Plan, work: Work, table: Output) -> Tree:
        warning = "Next to no sample has a code in its windows. Do the index dates fall within the patients' records?"
        return FILLED.warning(warning if 20 * rows_of(table) < rows_of(plan[samples]) else None)

    filled = FILLED.only_if(lambda plan, table: rows_of(plan[samples]))

    @stage(samples, "events", rollups[0], record=WindowCounts, checks=(filled,), validate=warn_of_empty_windows)
    def visit_windows(plan: Plan) -> list[Job]:
        """One row a sample and non-empty window: the distinct codes known in it, and on how many days."""
        counts, rolled_up = [Sql("features/counts/visit_windows")], plan[rollups[0]].files(rollups[1])
        return from_samples(plan, window_steps(), "sample_id, window_index", counts, rollups=rolled_up)

    @stage(samples, "visits", "stays")
    def care_counts(plan: Plan) -> list[Job]:
        """One row a sample: how many visits and stays lie in each of its windows."""
        return from_samples(plan, care_steps(), "subject_id, index_date, sample_id", [])

    @stage(samples, "visits", "stays", "events", record=ScoreCounts)
    def clinical_scores(plan: Plan) -> list[Job]:
        """One row a sample: its Charlson, Elixhauser and LACE scores."""
        return from_samples(plan, score_steps(), "sample_id", [Sql("features/counts/clinical_scores")])

    inputs = samples, *(prefix + name for name in ("visit_windows", "care_counts", "clinical_scores"))

    @stage(fitted, *inputs, record=FeatureCounts, kinds=("numpy",))
    def features(plan: Plan) -> list[Job]:
        """One row a sample: its codes by window as positions in the vocabulary, and what else the models read."""
        files, window_count = plan[fitted].files(*FEATURE_FILES), Sampled.of(plan[samples]).windows["window_count"]
        return [
            job(
                f"bucket {at}",
                write_features,
                files,
                [plan[name].table(at) for name in inputs],
                window_count,
                at,
                held_out(plan),
            )
            for at in range(plan.buckets)
        ]

    return [replace(one, name=prefix + one.name) for one in (visit_windows, care_counts, clinical_scores, features)]
