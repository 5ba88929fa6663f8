import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from ehrvec.pipeline.synth import load_catalogue

SAMPLES = "FROM cohort JOIN truth USING (subject_id, index_date) ORDER BY subject_id, index_date"

# The formula as docs/synthetic-data.md gives it, on the written files alone.
DOCUMENTED_SCORE = """
WITH seen AS (
    SELECT subject_id, index_date, day, planted.*
    FROM cohort JOIN diagnoses USING (subject_id) JOIN planted USING (version, code)
    WHERE index_date - day BETWEEN 0 AND 359
), burdens AS (
    SELECT subject_id, index_date, sum(weight) AS burden
    FROM (SELECT DISTINCT subject_id, index_date, name, weight FROM seen WHERE kind = 'chronic') GROUP BY ALL
), episodes AS (
    SELECT subject_id, index_date, sum(weight * pow(0.5, (index_date - day) / 120)) AS acute,
        max(day) FILTER (kind = 'organ failure') > min(day) FILTER (kind = 'infection') AS failure_after_infection
    FROM seen WHERE kind <> 'chronic' GROUP BY ALL
), recent AS (
    SELECT subject_id, index_date, sum(pow(0.5, (index_date - last_day) / 120)) AS stays
    FROM cohort JOIN stays USING (subject_id) WHERE index_date - last_day BETWEEN 0 AND 359 GROUP BY ALL
)
SELECT risk, coalesce(failure_after_infection, false) AS in_order,
    0.15 * (least(age, 90) - 60) / 10 + 0.1 * male::INT + 0.8 * least(coalesce(burden, 0), 3)
    + 0.9 * least(coalesce(acute, 0), 1.5) + 0.4 * least(coalesce(stays, 0), 2) + 0.9 * in_order::INT AS score
FROM cohort JOIN truth USING (subject_id, index_date)
LEFT JOIN burdens USING (subject_id, index_date)
LEFT JOIN episodes USING (subject_id, index_date)
LEFT JOIN recent USING (subject_id, index_date)
"""


def test_every_sample_has_one_true_risk(each_synthetic):
    samples = each_synthetic.value("SELECT count(*) FROM cohort")
    assert samples > 10_000
    assert len(each_synthetic.frame(SAMPLES)) == samples
    assert each_synthetic.value("SELECT count(*) FROM truth") < 1.005 * samples


def test_the_true_risk_is_calibrated(each_synthetic):
    samples = each_synthetic.frame(SAMPLES)
    deciles = [group for _, group in samples.groupby(pd.qcut(samples.risk, 10))]
    for group in (samples, *deciles):
        standard_error = np.sqrt((group.risk * (1 - group.risk)).sum())
        assert group.label.sum() == pytest.approx(group.risk.sum(), abs=3.5 * standard_error)


def test_the_task_is_about_as_hard_as_a_real_one(each_synthetic):
    samples = each_synthetic.frame(SAMPLES)
    assert 0.10 < samples.label.mean() < 0.20
    assert 0.71 < roc_auc_score(samples.label, samples.risk) < 0.82


def test_the_true_risk_follows_from_the_written_record(each_synthetic):
    planted = [
        (version, code, condition.name, condition.risk, getattr(condition, "group", "chronic"))
        for condition in load_catalogue().conditions
        for version, code in zip((9, 10), condition.diagnoses[0], strict=True)
    ]
    each_synthetic.db.register("planted", pd.DataFrame(planted, columns=["version", "code", "name", "weight", "kind"]))
    samples = each_synthetic.frame(DOCUMENTED_SCORE)
    intercept = {"mimic3": -3.65, "mimic4": -3.55, "omop": -2.8}[each_synthetic.format]
    np.testing.assert_allclose(samples.risk, 1 / (1 + np.exp(-intercept - samples.score)), rtol=1e-9)
    assert samples.in_order.mean() > 0.005


def test_some_die_within_a_year_of_discharge(each_synthetic):
    rate = each_synthetic.value("""
        SELECT avg(coalesce(death <= last_day + 365, false)::INT)
        FROM stays JOIN people USING (subject_id) WHERE coalesce(death > last_day, true)
    """)
    assert 0.03 < rate < 0.25


def test_no_stay_outlasts_a_death(each_synthetic):
    assert each_synthetic.value("SELECT count(*) FROM stays JOIN people USING (subject_id) WHERE last_day > death") == 0


@pytest.mark.parametrize("format", ["mimic3", "mimic4"])
def test_hospitalization_has_both_classes_in_mimic(synthetic, format):
    rate = synthetic(format).value("""
        SELECT avg((EXISTS (
            FROM stays WHERE stays.subject_id = cohort.subject_id AND first_day - index_date BETWEEN 181 AND 545
        ))::INT) FROM cohort
    """)
    assert 0.03 < rate < 0.5
