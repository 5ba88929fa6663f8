"""The stage that measures the search and the embeddings."""

from ehrvec.pipeline.analysis.similarity.code_quality import measure_codes
from ehrvec.pipeline.analysis.similarity.examples import compare_admissions, show_codes
from ehrvec.pipeline.analysis.similarity.search_quality import measure_search
from ehrvec.pipeline.engine import Job, Plan, Skip, job, seed_for, stage
from ehrvec.pipeline.records import Document
from ehrvec.pipeline.training.corpora import treatment_inputs, visit_inputs

_INPUTS = {"treatment_embeddings": treatment_inputs, "visit_embeddings": visit_inputs}
_TABLES = ("treatment_vectors", "daily_contexts", "visit_contexts", "events", "splits", "glossary")


@stage(
    *_INPUTS,
    *_TABLES,
    settings=(*_INPUTS, "evaluation", "seed"),
    record=Document,
    kinds=("numpy",),
    runs_after_skips=True,
    parallel=False,
)
def similarity_evaluation(plan: Plan) -> list[Job]:
    """How well the search finds patients with the same diagnoses, and how well the embeddings group codes."""
    fitted = [name for name in _INPUTS if not plan[name].skipped]
    if not fitted:
        raise Skip(plan["visit_embeddings"].skipped)
    seed, first = seed_for(plan.settings.seed, "similarity"), plan[fitted[0]].table()
    jobs = [job("examples", show_codes, fitted[0], first)]
    jobs += [job(name, measure_codes, name, plan[name].table(), _INPUTS[name](plan), seed) for name in fitted]
    if not plan["treatment_vectors"].skipped:
        draws = plan.settings.evaluation.bootstrap_draws
        jobs += [
            job("search", measure_search, plan.tables("treatment_vectors", "splits"), first, draws, seed),
            job("admissions", compare_admissions, plan.tables("treatment_vectors", "events", "glossary"), first),
        ]
    return jobs
