"""Settings for unattended rebuilds."""

from ehrvec.pipeline.settings.section import Section


class Rebuilds(Section):
    """Building each new extract that arrives in an inbox."""
