"""The two copies of the report."""

from ehrvec.pipeline.analysis.comparison.stages import comparison
from ehrvec.pipeline.disclosure import exact, shareable
from ehrvec.pipeline.analysis.evaluation.stages import evaluation
from ehrvec.pipeline.analysis.explanations.population import explanations
from ehrvec.pipeline.report.findings import findings
from ehrvec.pipeline.report.rendering import render
from ehrvec.pipeline.analysis.similarity.stages import similarity_evaluation
from ehrvec.pipeline.engine.stage import Job, Plan, job, stage

_DECLARED = {"kinds": ("html",), "runs_after_skips": True}


@stage("report", deps=(evaluation, explanations, similarity_evaluation, comparison), **_DECLARED)
def private(plan: Plan) -> list[Job]:
    """The report with exact figures. It is as confidential as the extract."""
    return [job("page", render, exact(findings(plan.lineage)), shared=False)]


@stage("report", deps=(private,), **_DECLARED)
def report(plan: Plan) -> list[Job]:
    """The report that is fit to share: small counts hidden, others rounded, and figures on few patients withheld."""
    return [job("page", render, shareable(findings(plan.lineage)), shared=True)]
