"""The model card."""

from ehrvec.models.registry import model_title
from ehrvec.models.samples import SCORES
from ehrvec.pipeline.analysis.scoring import case_mix
from ehrvec.pipeline.cohort.description import criteria_sentences, task_description
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, interval, shown
from ehrvec.pipeline.sources.registry import source_title
from ehrvec.pipeline.training.exported import ModelInfo

_METRICS = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
}


def model_card(info: ModelInfo, kept: int, refitted: bool, threshold: float | None) -> str:
    task = info.settings.task
    rare = f"It holds no patient's rows, and no code of fewer than {FEWEST_PATIENTS} patients."
    if info.rare_tokens_kept:
        rare = (
            f"**It keeps the codes of fewer than {FEWEST_PATIENTS} patients, and may be as confidential as its data.**"
        )
    elif refitted:
        rare += " It was fitted again without such codes, and on a rounded number of outcomes."
        rare += " The figures below are of that fit." * (not info.split.folds)
    judged = "On its own test patients"
    if info.recalibrated_on:
        judged = "On the patients that it was recalibrated to, each judged by a recalibration without them"
    elif info.split.folds:
        judged = f"By {info.split.folds}-fold cross-validation, before this fit to all patients"
    reads = f"age, sex, prior care, {''.join(f'{name}, ' for name in task.covariates)}and {kept:,} codes in "
    reads += f"{task.window_count} windows of {task.window_width} {task.window_unit}"
    if info.model in SCORES:
        reads = "that score alone"
    training = "\n".join(
        f"| {title} | {case_mix.cell(name, info.training[name])} |" for name, title in case_mix.TITLES.items()
    )
    measured = "\n".join(f"| {title} | {interval(info.performance[name])} |" for name, title in _METRICS.items())
    synthetic = "**Fitted to synthetic data. Its risks say nothing of real patients.**" * info.synthetic
    flags = "It has no threshold." if threshold is None else f"It flags risks of {threshold:.3g} or more."
    tested = f"{shown(info.performance['samples'])} samples, with {shown(info.performance['outcomes'])} outcomes"
    if info.too_few_outcomes:
        tested = "**They have fewer than 100 outcomes, which is too few to tell how good the model is**"
    cohort = " ".join([task_description(task), *criteria_sentences(task)])
    return f"""\
# {model_title(info.model)} for {task.name}

{synthetic}
Fitted by ehrvec {info.ehrvec_version} to {source_title(info.format)} data. {cohort}

It reads {reads}, for patients aged {task.minimum_age} or more. {flags}

{rare}

## Use

It is for research, and is no medical device. Coding, case mix and care differ between sites and over time, so
validate it before you rely on it.

```sh
ehrvec validate THIS_FOLDER SOURCE --out DIR --other-site
ehrvec predict THIS_FOLDER SOURCE --out risks.csv
```

## Training samples

| | |
|---|--:|
{training}

## {judged}

{tested}. Brackets hold 95% intervals. Counts are rounded, and rates are computed from the rounded counts.

| | |
|---|--:|
{measured}
"""
