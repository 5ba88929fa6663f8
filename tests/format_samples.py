"""Write the samples of the output and model formats that every later release must open.

    python tests/format_samples.py

Run it when a format version has been raised. It never replaces a sample. Samples are
archives, because an output folder tells git to ignore it.
"""

import json
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pandas as pd
from builds import SMALL_MODELS, Build

from ehrvec.assets import predict
from ehrvec.pipeline import opening
from ehrvec.pipeline.engine import folder
from ehrvec.pipeline.queries import explain, export, neighbours, similar
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.synth import write_extract
from ehrvec.pipeline.training import exported

SAMPLES = Path(__file__).parent / "store" / "samples"
ANSWERS = "answers.json"
MODELS = ["patient2vec", "lr", "utilisation", "boosting", "ensemble"]
SETTINGS = SMALL_MODELS | {
    "visit_embeddings": {"dimensions": 4},
    "treatment_embeddings": {"dimensions": 4},
    "patient2vec": {"hidden_size": 4},
    "models": {"fit": MODELS},
}


def output_answers(out, code, patient):
    """Each answer is a number by name."""
    found = {
        "neighbours": neighbours(out, code).set_index("token")["cosine"],
        "similar": similar(out, drugs=[code]).set_index("subject_id")["cosine"],
        "similar by patient2vec": similar(out, patient, by="patient2vec").set_index("subject_id")["cosine"],
    }
    for model in ("patient2vec", "lr"):
        found[f"explain {model}"] = explain(out, patient, model=model).groupby("token")["contributions"].sum()
    return {name: json.loads(numbers.to_json()) for name, numbers in found.items()}


def risks(model, source, reuse=None):
    listed = predict(model, source, settings=Settings(reuse=reuse, scoring={"reasons_for": 0}))
    return json.loads(listed.set_index("subject_id")["risk"].to_json())


def archive(sample, name, answers):
    if (SAMPLES / f"{name}.tar.xz").exists():
        return
    (sample / ANSWERS).write_text(json.dumps(answers, indent=1))
    for path in filter(Path.is_file, sample.rglob("*")):
        for local in (sample.parent, Path(__file__).resolve().parents[1]):
            assert str(local).encode() not in path.read_bytes(), f"{path} holds a path of this machine"

    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(SAMPLES / f"{name}.tar.xz", "w:xz") as file:
        file.add(sample, ".", filter=anonymous)


def without_unused_concepts(source):
    """They would be most of a sample."""
    tables = [pd.read_csv(path) for path in source.glob("*.csv.gz") if path.name != "concept.csv.gz"]
    used = pd.concat(table.filter(like="concept_id").stack() for table in tables)
    concepts = pd.read_csv(source / "concept.csv.gz", dtype={"concept_code": str}, keep_default_na=False)
    concepts[concepts["concept_id"].isin(used)].to_csv(source / "concept.csv.gz", index=False)


def main(scratch):
    out, model = scratch / "output" / "out", scratch / "model" / "model"
    with patch.object(opening, "DEMO_PATIENTS", 80):
        built = Build(None, out, **SETTINGS)
    without_unused_concepts(out / folder.DEMO_EXTRACT)
    built.make(*built.builder.graph)
    drugs = [row for row in built.rows("treatment_embeddings", "patients", "token") if row[1].startswith("rx/")]
    with_codes = set(built.rows("visit_windows", "sample_id"))
    patient = next(
        patient for sample, patient in built.rows("cohort", "sample_id", "subject_id") if sample in with_codes
    )
    asked = {"code": drugs[-1][1], "patient": patient}
    export(out, model, "patient2vec", keep_rare=True)
    source = model.parent / "source"
    write_extract(source, "omop", 25, seed=1)
    without_unused_concepts(source)

    for unneeded in (folder.WORK, folder.DEMO_EXTRACT):
        shutil.rmtree(out / unneeded)
    SAMPLES.mkdir(exist_ok=True)
    archive(out.parent, f"output-{folder.FORMAT_VERSION}", {"asked": asked, "answers": output_answers(out, **asked)})
    archive(model.parent, f"model-{exported.FORMAT_VERSION}", risks(model, source))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary).resolve())
