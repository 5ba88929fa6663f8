"""One typed model of every setting, the same in a YAML file, in the Launchpad and in Python."""

from ehrvec.pipeline.settings.loading import from_environment, load_settings, parse_settings
from ehrvec.pipeline.settings.study import Settings

__all__ = ["Settings", "from_environment", "load_settings", "parse_settings"]
