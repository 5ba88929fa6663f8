"""Seeded synthetic extracts in the raw layouts of MIMIC-III, MIMIC-IV and OMOP, with each sample's true risk."""

from ehrvec.pipeline.synth.catalogue import Catalogue, load_catalogue
from ehrvec.pipeline.synth.generate import Format, write_extract

__all__ = ["Catalogue", "Format", "load_catalogue", "write_extract"]
