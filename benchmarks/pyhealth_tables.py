"""PyHealth's way from MIMIC-III's files to readmission samples. Runs in an environment of its own."""

import sys
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from pyhealth.datasets import MIMIC3Dataset
from pyhealth.tasks import ReadmissionPredictionMIMIC3

if __name__ == "__main__":
    with TemporaryDirectory() as cache:
        dataset = MIMIC3Dataset(
            root=str(Path(sys.argv[1])),
            tables=["diagnoses_icd", "procedures_icd", "prescriptions"],
            cache_dir=cache,
            num_workers=2,
        )
        print(len(dataset.set_task(ReadmissionPredictionMIMIC3(window=timedelta(days=30)), num_workers=2)), "samples")
