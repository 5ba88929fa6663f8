"""The previous build's model against this build's, on this build's test samples."""

from dataclasses import dataclass

import pyarrow as pa

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.decisions import decision_thresholds
from ehrvec.pipeline.analysis.comparison.previous import best_model
from ehrvec.pipeline.analysis.evaluation.model_metrics import measure_model
from ehrvec.pipeline.analysis.evaluation.scored import Outcomes, Scored
from ehrvec.pipeline.analysis.evaluation.verdict import gap
from ehrvec.pipeline.cohort.criteria import eligibility_steps, task_values, without_criteria
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import share_of
from ehrvec.pipeline.engine import Files, Outputs, Plan, Tree, Work, add_up, seed_for
from ehrvec.pipeline.features.known_codes import known_codes
from ehrvec.pipeline.records import CohortCounts
from ehrvec.pipeline.tables.sql_chains import Chain, run_steps
from ehrvec.pipeline.training.fitted import FittedModel, sample_steps
from ehrvec.pipeline.training.predictions import predictions_file
from ehrvec.sql import Sql

METRICS = ("auroc", "auprc", "sensitivity", "specificity", "observed", "mean_predicted", "calibration_slope")


@dataclass(frozen=True)
class PreviousModel:
    model: FittedModel
    buckets: list[Chain]
    predictions: Files | None
    """Of this build's best model, if it has one."""
    draws: int
    seed: int

    @classmethod
    def of(cls, plan: Plan, previous: Outputs, tables: dict[str, Files]) -> "PreviousModel | None":
        """The previous model reads windows of its own width, with its own roll-ups and its own vocabulary."""
        earlier, later = best_model(previous), best_model(plan)
        if not earlier:
            return None
        model = FittedModel.of_build(previous, earlier)
        task = without_criteria(model.task)
        if list(task.covariates) != CohortCounts.of(plan).covariates:
            return None
        steps = [Sql("analysis/comparison/index_events"), *eligibility_steps(task), Sql("analysis/comparison/samples")]
        steps += sample_steps()
        values = task_values(task) | {
            "key": plan.settings.split.key,
            "emergency_lead_days": plan.source.emergency_lead_days,
        }
        own = tables | {"rollups": model.rollups}
        return cls(
            model,
            [Chain.of(steps, plan.tables(bucket=at) | own, values) for at in range(plan.buckets)],
            plan["predictions"].files(predictions_file(later, 0)) if later else None,
            plan.settings.evaluation.bootstrap_draws,
            seed_for(plan.settings.seed, "bootstrap"),
        )

    def _score(self, work: Work, chain: Chain) -> tuple[pa.Table, Tree]:
        with connect(work, chain.tables, **chain.values) as database:
            run_steps(database, chain.steps)
            rows, windows, samples = self.model.transform(database)
        scored = rows.append_column("risk", pa.array(self.model.fit.risks(samples)))
        return scored, known_codes(rows, windows, self.model.features)["all"]

    def measure(self, work: Work) -> Tree | None:
        """None if no test patient is new to the previous model."""
        tables, counts = zip(*(self._score(work, chain) for chain in self.buckets), strict=True)
        samples, codes = pa.concat_tables(tables).sort_by("sample_id"), add_up(counts)
        if not len(samples):
            return None
        outcomes, risks = Outcomes.of(samples["subject_id"], samples["label"]), samples["risk"].to_numpy()
        threshold = self.model.fit.summary.threshold
        models = {"before": Scored(outcomes, risks.astype(float), None if threshold is None else risks >= threshold)}
        if self.predictions:
            models["now"] = Scored.read(self.predictions, samples["sample_id"], outcomes)
        bootstrap = Bootstrap(outcomes.patient_of, self.draws, self.seed)
        thresholds = decision_thresholds(outcomes.labels.mean())
        measured = {name: measure_model([scored], [], thresholds, bootstrap) for name, scored in models.items()}
        return {
            "test": outcomes.sizes(),
            "known_codes": share_of(codes["known"], codes["codes"]),
            "models": {name: {metric: found.metrics[metric] for metric in METRICS} for name, found in measured.items()},
            "gain": gap({name: found.auroc for name, found in measured.items()}, "now", "before", outcomes.classes()),
        }
