"""The settings that stored assets were built with."""

from ehrvec.pipeline.engine import Outputs
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.study import Stays

FORMAT_1_PLANNED = (*Stays().planned_admission_types, "DIRECT OBSERVATION", "EU OBSERVATION", "OBSERVATION ADMIT")
"""The admission types that were planned in a build or a model that does not record its rules for stays."""


def recorded_settings(outputs: Outputs) -> Settings:
    recorded = {name: value for output in outputs.values() for name, value in output.manifest.settings.items()}
    return Settings.model_validate({"stays": {"planned_admission_types": FORMAT_1_PLANNED}} | recorded)
