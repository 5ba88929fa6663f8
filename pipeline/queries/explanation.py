"""One patient's risk, and what drives it."""

import json
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import pyarrow as pa

from ehrvec.models.samples import Samples
from ehrvec.pipeline.analysis.explanations.population import scorers
from ehrvec.pipeline.cohort.description import task_description
from ehrvec.pipeline.engine import Output, Tree
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries.builds import Build, Folder, as_date, frame
from ehrvec.pipeline.queries.patient_sample import PatientRows, explained_model
from ehrvec.pipeline.records import ExtractRead
from ehrvec.pipeline.report.rendering import write_page
from ehrvec.pipeline.settings.task import IN_STAY_OUTCOMES, Task
from ehrvec.pipeline.tokens import label
from ehrvec.pipeline.training.fitted import FittedModel

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("window", "days_before", "token", "name", "group", "days")


def explain(out: Folder, patient: int | str, day: date | str | None = None, model: str | None = None) -> "pd.DataFrame":
    """One row a code and window behind a patient's risk, with the largest contribution first.

    `contributions` are in log odds, and sum to the sample's log odds minus those with no codes at all. Patient2Vec adds
    `attention`, and RETAIN `own_contributions`. The frame's `attrs` hold the risk and the risks in other circumstances.

    Args:
        out: An output folder.
        patient: A subject_id.
        day: The index date of a sample, or a risk list's scoring date. By default that of `predict`, or for a patient
            who is not on its list their latest sample.
        model: Any model that the build has fitted. By default the pinned one, or else the best on validation patients.
    """
    return as_frame(explanation(out, patient, day, model))


def as_frame(found: Tree) -> "pd.DataFrame":
    codes = frame(found.pop("codes"), [*COLUMNS, *scorers(found["model"])])
    codes.attrs.update(json.loads(json.dumps(found, default=str)))  # pandas saves attrs as JSON.
    return codes


def explanation(out: Folder, patient: int | str, day: date | str | None, name: str | None) -> Tree:
    build = Build.of(out)
    outputs, subject_id = build.open("visits"), build.ids.known(patient)
    model, pinned = build.once((FittedModel, name), lambda: explained_model(build, name))
    task, features, fit = model.task, model.features, model.fit
    if not fit.estimator.has_contributions:
        raise EhrvecError(f"{model.name} does not attribute its risks to codes. Choose another model.")
    sample, encoded = PatientRows(build, subject_id, model, pinned).sample(as_date(day) if day else None)
    scores = {kind: score(fit.estimator, encoded) for kind, score in scorers(model.name).items()}
    scores["contributions"] *= (fit.summary.recalibration or (0, 1))[1]

    def risk(samples: Samples) -> float:
        return float(fit.risks(samples)[0])

    def risk_if(**changes: object) -> float:
        return risk(replace(encoded, static=features.scaled(pa.Table.from_pylist([sample | changes]))))

    others = {"ten years older": risk_if(age=sample["age"] + 10)}
    if sample["sex"] != "U":
        others["of the other sex"] = risk_if(sex="F" if sample["sex"] == "M" else "M")
    others["with no prior stay" if sample["prior_stay"] else "with a prior stay"] = risk_if(
        prior_stay=not sample["prior_stay"]
    )
    others["with no recorded code"] = risk(encoded.with_values(0 * encoded.windows.data))

    vocabulary = features.vocabulary.select(["token", "name", "group_name"]).take(encoded.windows.indices).to_pylist()
    codes = [
        {"window": int(window), "days_before": task.time_before(window), "token": code["token"], "name": code["name"]}
        | {"group": code["group_name"], "days": int(encoded.windows.data[at])}
        | {kind: float(scored.data[at]) for kind, scored in scores.items()}
        for at, (code, window) in enumerate(zip(vocabulary, encoded.entry_rows, strict=True))
    ]
    hops = fit.estimator.hop_weights(encoded)[0] if hasattr(fit.estimator, "hop_weights") else None
    return {
        "subject_id": build.ids.shown(subject_id),
        **{key: sample[key] for key in ("index_date", "age", "sex", "prior_stay", "split", "label", "not_listed")},
        "model": model.name,
        "model_version": model.version[:12],
        "synthetic_model": model.synthetic,
        "task": task.name,
        "task_description": task_description(task),
        "synthetic": ExtractRead.of(outputs).synthetic,
        "risk": risk(encoded),
        "threshold": fit.summary.threshold,
        "risk_from": sample["risk_from"],
        "risk_until": sample["risk_until"],
        "risk_period": _period(sample, task),
        "risk_if": others,
        "window_unit": task.window_unit,
        "windows": [task.time_before(window) for window in range(task.window_count)],
        "window_attention": None if hops is None else hops.mean(axis=0).tolist(),
        "groups": _groups(codes, list(scores), task),
        "codes": sorted(codes, key=lambda code: -abs(code["contributions"])),
        "visits": _visits(outputs["visits"], sample, task),
    }


def _period(sample: Tree, task: Task) -> str:
    if task.outcome in IN_STAY_OUTCOMES:
        return f"in this stay, as known at {sample['index_time']:%Y-%m-%d %H:%M}"
    return f"from {sample['risk_from']} " + (f"to {sample['risk_until']}" if sample["risk_until"] else "on")


def _groups(codes: list[Tree], kinds: list[str], task: Task) -> list[Tree]:
    """Each kind of score summed within a group, by window. The group that moves the risk most comes first."""
    groups: dict[tuple[str, str], Tree] = {}
    for code in codes:
        blank = {"group": code["group"], "kind": code["token"][:2], "codes": []} | {
            kind: [None] * task.window_count for kind in kinds
        }
        group = groups.setdefault((code["token"][:2], code["group"]), blank)
        for kind in kinds:
            group[kind][code["window"]] = (group[kind][code["window"]] or 0) + code[kind]
        group["codes"] = sorted({*group["codes"], label(code["token"], code["name"])})
    totalled = [group | {"total": sum(filter(None, group["contributions"]))} for group in groups.values()]
    return sorted(totalled, key=lambda group: -abs(group["total"]))


def _visits(visits: Output, sample: Tree, task: Task) -> list[Tree]:
    """Those in the windows, as far as they had got by the index date."""
    index, span = sample["index_date"], task.windows["window_hours"] * task.window_count / 24
    return [
        {
            "start": visit["start_date"],
            "end": min(visit["end_date"], index),
            "kind": "inpatient" if visit["inpatient"] else "emergency" if visit["emergency"] else "other",
            "from": max(0.0, 1 - ((index - visit["start_date"]).days + 1) / span),
            "to": min(1.0, 1 - (index - visit["end_date"]).days / span),
        }
        for visit in visits.table().read(subject_id=sample["subject_id"]).to_pylist()
        if visit["start_date"] <= index and (index - visit["end_date"]).days < span
    ]


def contribution_format(found: Tree) -> str:
    """With enough decimals that the largest group shows two digits, as on a small extract it may be near zero."""
    largest = max((abs(group["total"]) for group in found["groups"]), default=0)
    return f"%+.{next((places for places in range(2, 6) if largest >= 10 ** (1 - places)), 6)}f"


def page_in(out: Path, found: Tree) -> Path:
    """Where an output folder keeps an explanation: with what is private."""
    folder = out.expanduser() / "private" / "patients"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{found['model']}_{quote(str(found['subject_id']), safe='')}_{found['index_date']}.html"


def write_patient_page(page: Path, found: Tree) -> None:
    write_page(page, "patient.html", contribution_format=contribution_format(found), **found)
