"""Stages, jobs, cache keys, manifests, locks and executors. Nothing here knows of patients.

These are the names that a stage is declared with.
"""

from ehrvec.pipeline.engine.manifest import Tree, seed_for
from ehrvec.pipeline.engine.output import WHOLE, Files, Output, Outputs, bucket_file
from ehrvec.pipeline.engine.stage import Check, Job, Plan, Skip, Stage, add_up, copying, job, stage, storing
from ehrvec.pipeline.engine.work import Progress, Work

__all__ = [
    "WHOLE",
    "Check",
    "Files",
    "Job",
    "Output",
    "Outputs",
    "Plan",
    "Progress",
    "Skip",
    "Stage",
    "Tree",
    "Work",
    "add_up",
    "bucket_file",
    "copying",
    "job",
    "seed_for",
    "stage",
    "storing",
]
