import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics as sk

from ehrvec.models.statistics.calibration import calibration_bins, mean_risks
from ehrvec.models.statistics.decisions import at_thresholds, classification, decision_thresholds
from ehrvec.models.statistics.ranking import auroc, precision
from ehrvec.models.statistics.recalibration import recalibration
from ehrvec.models.statistics.weights import combined, unweighted

THRESHOLDS = np.array([0.5, 0.2, 0.1, 0.0])


def everything(labels, risks):
    labels, risks = np.array(labels, bool), np.array(risks, float)
    makers = auroc, precision, mean_risks, recalibration
    return combined(
        *(make(labels, risks) for make in makers),
        classification(labels, risks >= np.quantile(risks, 0.7) if len(risks) else labels),
        at_thresholds(labels, risks, THRESHOLDS),
    )


def measured(labels, risks):
    return unweighted(everything(labels, risks), len(labels))


def simulated(kind, size=3000):
    rng = np.random.default_rng(1)
    truth = rng.normal(-2, 1.2, size)
    risks = {
        "calibrated": expit(truth),
        "tied": expit(truth).round(1).clip(0.02, 0.98),
        "overconfident": expit(2.5 * truth + 3),
        "nearly constant": expit(truth / 500 - 1),
        "backwards": expit(-truth - 4),
        "nearly constant, with outliers": expit(np.where(truth < -5, -14, truth / 40)),
    }[kind]
    return rng.random(size) < expit(truth), risks


KINDS = ["calibrated", "tied", "overconfident", "nearly constant", "backwards", "nearly constant, with outliers"]


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("size", [60, 3000])
@pytest.mark.parametrize("kind", KINDS)
def test_metrics_agree_with_scikit_learn_and_statsmodels(kind, size):
    labels, risks = simulated(kind, size)
    flagged, logits = risks >= np.quantile(risks, 0.7), logit(risks)

    def fitted(columns, **more):
        return sm.GLM(labels.astype(float), columns, sm.families.Binomial(), **more).fit(tol=1e-12).params[-1]

    expected = {
        "auroc": sk.roc_auc_score(labels, risks),
        "auprc": sk.average_precision_score(labels, risks),
        "sensitivity": sk.recall_score(labels, flagged),
        "specificity": sk.recall_score(~labels, ~flagged),
        "f2": sk.fbeta_score(labels, flagged, beta=2),
        "ppv": sk.precision_score(labels, flagged),
        "share_flagged": flagged.mean(),
        "brier": sk.brier_score_loss(labels, risks),
        "observed": labels.mean(),
        "mean_predicted": risks.mean(),
        "calibration_intercept": fitted(np.ones(size), offset=logits),
        "calibration_slope": fitted(sm.add_constant(logits)),
    }
    found = measured(labels, risks)
    assert {name: float(found[name]) for name in expected} == pytest.approx(expected, abs=1e-6, rel=1e-8)


def test_curves_agree_with_scikit_learn():
    labels, risks = simulated("tied")
    fpr, tpr, thresholds = sk.roc_curve(labels, risks, drop_intermediate=False)
    found = unweighted(at_thresholds(labels, risks, thresholds[1:]), len(labels))
    assert found["false_positive_rate"] == pytest.approx(fpr[1:])
    assert found["true_positive_rate"] == pytest.approx(tpr[1:])
    assert found["precision"] == pytest.approx(sk.precision_recall_curve(labels, risks)[0][-2::-1])


def test_calibration_bins_hold_the_risks_from_their_floor_up():
    bins = calibration_bins(np.array([1, 0, 1, 0, 0], bool), np.array([0.9, 0.5, 0.4, 0.1, 0.1]), np.array([0.5, 0.1]))
    found = unweighted(bins, 5)
    assert found["observed"] == pytest.approx([1 / 2, 1 / 3])
    assert found["mean_predicted"] == pytest.approx([0.7, 0.2])


def test_net_benefit_charges_a_false_positive_the_odds_of_the_threshold():
    labels = [1, 0, 1, 0, 0]
    assert measured(labels, [0.9, 0.5, 0.2, 0.1, 0.05])["net_benefit"][:2] == pytest.approx([0, (2 - 0.25) / 5])
    assert measured(labels, [1] * 5)["net_benefit"][:2] == pytest.approx([0.4 - 0.6, 0.4 - 0.6 * 0.25])


def test_samples_tied_at_the_edge_of_the_top_share_the_places():
    # Of 100 samples, the first is positive, and the next 8 tie, with 2 positives among them.
    found = measured([1] + [1, 1, 0, 0, 0, 0, 0, 0] + [0] * 91, [0.9] + [0.5] * 8 + [0.1] * 91)
    assert [found[f"ppv_top_{share}"] for share in (1, 5, 10)] == pytest.approx([1, (1 + 4 * 2 / 8) / 5, 3 / 10])


@pytest.mark.parametrize("kind", KINDS)
def test_weights_give_the_metrics_of_the_resampled_rows(kind):
    labels, risks = simulated(kind, 500)
    counts = np.random.default_rng(2).poisson(1, (500, 4))
    flagged = risks >= np.quantile(risks, 0.7)
    weighted = everything(labels, risks)(counts.astype(float))
    for draw in range(4):
        rows = np.repeat(np.arange(500), counts[:, draw])
        resampled = combined(everything(labels[rows], risks[rows]), classification(labels[rows], flagged[rows]))
        for name, values in unweighted(resampled, len(rows)).items():
            assert weighted[name][..., draw] == pytest.approx(values, abs=1e-6, rel=1e-7, nan_ok=True), name


FITTED = {"calibration_intercept", "calibration_slope"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("labels", "risks", "missing"),
    [
        ([0, 0, 0], [0.1, 0.2, 0.3], {"auroc", "auprc", "sensitivity", "f2", *FITTED}),
        ([1, 1, 1], [0.1, 0.2, 0.3], {"auroc", "auprc", "specificity", *FITTED}),
        ([0, 1, 0], [0.2, 0.2, 0.2], {"calibration_slope"}),
        ([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], {"calibration_slope"}),
        ([1, 1, 0, 0], [0.1, 0.2, 0.3, 0.4], {"calibration_slope"}),
        ([0, 0, 1, 1], [0.1, 0.2, 0.2, 0.4], {"calibration_slope"}),
        ([0, 1, 0, 1, 1], [0, 0, 1, 1, 1], set()),
    ],
    ids=["no outcome", "only outcomes", "constant", "separated", "reversed", "separated but for a tie", "certain"],
)
def test_what_cannot_be_computed_has_no_value(labels, risks, missing):
    found = measured(labels, risks)
    assert {name for name, value in found.items() if not value.ndim and not np.isfinite(value)} == missing


@pytest.mark.filterwarnings("error")
def test_no_samples_give_no_values():
    assert all(np.isnan(values).all() for values in measured([], []).values())


@pytest.mark.parametrize("rate", [0.002, 0.03, 0.11, 0.5, 0.8])
def test_decision_thresholds_lie_on_both_sides_of_the_outcome_rate(rate):
    grid = decision_thresholds(rate)
    assert grid.max() < 1
    assert min((grid < rate).sum(), (grid > rate).sum()) >= 2
