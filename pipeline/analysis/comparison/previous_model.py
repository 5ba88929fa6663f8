"""The previous build's model against this build's, on this build's test samples."""

from dataclasses import dataclass, replace

import pyarrow.parquet as pq

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.decisions import decision_thresholds
from ehrvec.pipeline.analysis.comparison.previous import Outputs, best_model
from ehrvec.pipeline.analysis.evaluation.measuring import measure_model
from ehrvec.pipeline.analysis.evaluation.scored import Outcomes, Scored
from ehrvec.pipeline.analysis.evaluation.verdict import gap
from ehrvec.pipeline.training.exported import BUNDLE
from ehrvec.pipeline.training.fits import Summary, fit_files
from ehrvec.pipeline.features.known_codes import known_shares
from ehrvec.pipeline.training.predictions import predictions_file
from ehrvec.pipeline.analysis.scoring.listing import FEATURE_STEPS
from ehrvec.pipeline.analysis.scoring.stages import score_bucket
from ehrvec.pipeline.engine.manifest import Tree, seed_for
from ehrvec.pipeline.engine.output import Files, bucket_file, recorded_settings
from ehrvec.pipeline.engine.stage import Plan, add_up
from ehrvec.pipeline.engine.work import Work
from ehrvec.pipeline.tables.chains import Query, query

METRICS = ("auroc", "auprc", "sensitivity", "specificity", "observed", "mean_predicted", "calibration_slope")


@dataclass(frozen=True)
class PreviousModel:
    buckets: list[Query]
    bundle: Files
    fit: Files
    window_count: int
    predictions: Files | None
    """Of this build's best model, if it has one."""
    draws: int
    seed: int

    @classmethod
    def of(cls, plan: Plan, previous: Outputs, tables: dict[str, Files]) -> "PreviousModel | None":
        """The previous model reads windows of its own width, with its own roll-ups and its own bundle."""
        earlier, later = best_model(previous), best_model(plan.lineage)
        if not earlier:
            return None
        task, own = recorded_settings(previous).task, tables | {"rollups": previous["rollups"].table()}
        steps = ["analysis/comparison/index_dates", "cohort/eligibility", "analysis/comparison/samples", *FEATURE_STEPS]
        values = task.model_dump() | {"key": plan.settings.split.key}
        return cls(
            [query(plan, steps, (), at, values, own) for at in range(plan.buckets)],
            previous["bundle"].files(*BUNDLE),
            previous[earlier].files(*fit_files(0)),
            task.window_count,
            plan.lineage["predictions"].files(predictions_file(later, 0)) if later else None,
            plan.settings.evaluation.bootstrap_draws,
            seed_for(plan.settings.seed, "bootstrap"),
        )

    def measure(self, work: Work) -> Tree | None:
        """None if no test patient is new to the previous model."""
        aside = replace(work, folder=work.scratch)
        facts = add_up(
            score_bucket(aside, asked, self.bundle, self.fit, self.window_count, at)
            for at, asked in enumerate(self.buckets)
        )
        files = [aside.folder / bucket_file(at) for at in range(len(self.buckets))]
        columns = ["sample_id", "subject_id", "label", "risk"]
        samples = pq.read_table(files, columns=columns, partitioning=None).sort_by("sample_id")
        if not len(samples):
            return None
        outcomes, risks = Outcomes.of(samples["subject_id"], samples["label"]), samples["risk"].to_numpy()
        threshold = Summary.model_validate_json(self.fit.paths[1].read_bytes()).threshold
        models = {"before": Scored(outcomes, risks.astype(float), None if threshold is None else risks >= threshold)}
        if self.predictions:
            models["now"] = Scored.read(self.predictions, samples["sample_id"], outcomes)
        bootstrap = Bootstrap(outcomes.patient_of, self.draws, self.seed)
        thresholds = decision_thresholds(outcomes.labels.mean())
        measured = {name: measure_model([scored], [], thresholds, bootstrap) for name, scored in models.items()}
        return {
            "test": outcomes.sizes(),
            "known_codes": known_shares(facts)["all"],
            "models": {name: {metric: found.metrics[metric] for metric in METRICS} for name, found in measured.items()},
            "gain": gap({name: found.auroc for name, found in measured.items()}, "now", "before", outcomes.classes()),
        }
