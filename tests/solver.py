"""Tries to work out a study's hidden counts from what it shares, as an integer program.

Each count is a variable, bounded by how it is shown, and tied to the others by the sums that it is part of. A rate that
is not simply the quotient of the shown counts is taken to be exact to its last digit. The solver is also told which
rows the shared copy leaves out, which a reader is not.
"""

from collections import defaultdict

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.special import expit

SIDES, LABELS = ("train", "validation", "test"), ("positive", "negative")
MANY = 10**7


def samples(side, label="all", attribute=None, level=None):
    return "samples", side, label, attribute, level


def counts_and_rates(found):
    """Of a metrics.json: (variable, as shown) for each count, and (as shown, part, whole) for each rate."""
    counts = [(("stays",), found["source"]["stays"]), (("index dates",), found["cohort"]["index_dates"])]
    counts += [(("left out", step["reason"]), step["samples"]) for step in found["cohort"]["left_out"]]
    counts += [(("patients with an index",), found["cohort"]["patients_with_an_index"])]
    counts += [(("lost", step["reason"]), step["patients"]) for step in found["cohort"]["left_out"]]
    counts += [(("visits", kind["type"]), kind["visits"]) for kind in found["visit_types"]]
    rates = []
    for table in found["tables"]:
        counts += [((fate, table["table"]), table[fate]) for fate in ("read", "kept", "dropped")]
        reasons = [line for line in table["reasons"] if line["fate"] == "dropped"]
        counts += [(("reason", table["table"], line["reason"]), line["rows"]) for line in reasons]
    for side, shown in found["cohort"]["sides"].items():
        if side.startswith("fold"):
            continue  # The shared copy has none.
        counts += [(samples(side), shown["samples"]), (("patients", side, "all"), shown["patients"])]
        counts += [(samples(side, label), shown[label]) for label in LABELS if label in shown]
        rates.append((shown["outcome_rate"], samples(side, "positive"), samples(side)))
    results, tested = found["evaluation"], "all" if found["provenance"]["settings"]["split"]["folds"] else "test"
    for side, columns in results["characteristics"].items():
        for label, column in columns.items():
            counts += [(samples(side, label), column["samples"]), (("patients", side, label), column["patients"])]
            for attribute in ("sex", "race", "prior_stay"):
                for entry in column.get(attribute, []):
                    cell = samples(side, label, attribute, entry["level"])
                    counts.append((cell, entry["samples"]))
                    rates.append((entry["share"], cell, samples(side, label)))
    for group in [
        results["test"] | {"attribute": None, "level": None, "models": results["models"]},
        *results["subgroups"],
    ]:
        everyone, positive, negative = (
            samples(tested, label, group["attribute"], group["level"]) for label in ("all", *LABELS)
        )
        counts += [(everyone, group["samples"]), (positive, group["outcomes"])]
        for model, metrics in group["models"].items():
            rates.append((metrics["observed"]["value"], positive, everyone))
            for metric, whole in [("sensitivity", positive), ("specificity", negative)]:
                rates.append((metrics[metric]["value"], (metric, model, *whole), whole))
    return [(name, shown) for name, shown in counts if "withheld" not in name], rates


def of_model(info, arrays, true_rate):
    """The same for an exported model. A weight counts if it is the log odds of the outcome rate."""
    training, tested = info["training"], info["performance"]
    counts = [(samples("train"), training["samples"]), (("patients", "train", "all"), training["patients"])]
    side = "all" if info["split"]["folds"] else "test"
    counts += [(samples(side), tested["samples"]), (samples(side, "positive"), tested["outcomes"])]
    cells = {
        "outcome_rate": samples("train", "positive"),
        "female": samples("train", "all", "sex", "F"),
        "prior_stay": samples("train", "all", "prior_stay", "yes"),
    }
    rates = [(training[name], cell, samples("train")) for name, cell in cells.items()]
    rates.append((tested["observed"]["value"], samples(side, "positive"), samples(side)))
    if any((abs(expit(array.astype(float)) - true_rate) < 1e-9).any() for array in arrays.values()):
        rates.append((true_rate, cells["outcome_rate"], samples("train")))
    return counts, rates


def sums(names, indexed_at_discharge):
    """Each total with its parts."""
    parts, sides = defaultdict(set), [side for side in SIDES if samples(side) in names]
    for name in names:
        match name:
            case ("samples", side, label, attribute, level):
                if side != "all" and attribute in (None, "sex", "race", "prior_stay"):
                    parts[samples("all", label, attribute, level), "side"] |= {
                        samples(one, label, attribute, level) for one in sides
                    }
                parts[samples(side, "all", attribute, level), "label"] |= {
                    samples(side, one, attribute, level) for one in LABELS
                }
                if attribute in ("sex", "race", "prior_stay", "age_band", "prior_outcome"):
                    for one in ("all", *LABELS):
                        parts[samples(side, one), attribute].add(samples(side, one, attribute, level))
            case ("patients", "all", label):
                parts[name, "side"] = {("patients", side, label) for side in sides}
            case ("left out", _):
                parts[("index dates",), "flow"] |= {name, samples("all")}
            case ("lost", _):
                parts[("patients with an index",), "flow"] |= {name, ("patients", "all", "all")}
            case ("read", table):
                parts[name, "fate"] = {("kept", table), ("dropped", table)}
            case ("reason", table, _):
                parts[("dropped", table), "reason"].add(name)
            case ("visits", _):
                table = "admissions" if ("kept", "admissions") in names else "visit_occurrence"
                parts[("kept", table), "type"].add(name)
    if indexed_at_discharge:
        parts[("stays",), "flow"] = {("index dates",)}
    return [(total, sorted(own, key=str)) for (total, _), own in parts.items()]


def bounds_of(shown):
    if isinstance(shown, str):
        return (0, 10) if shown == "<11" else (11, MANY)
    return (11 if shown == 15 else shown - 2, shown + 2) if shown else (0, 0)


def is_of_rounded_counts(rate, parts, wholes):
    return any(round(part / whole, 3) == rate for part in parts for whole in wholes if whole)


def solved(private, counts, rates):
    """The counts of 1 to 10 in `private` that have one possible value, and the number of all such counts."""
    truth = dict(counts_and_rates(private)[0])
    equations = sums(truth, private["provenance"]["settings"]["task"]["index"] == "stay_end")
    named = [*truth, *(name for total, parts in equations for name in (total, *parts))]
    named += [name for _, *cells in rates for name in cells] + [name for name, _ in counts]
    places = {name: at for at, name in enumerate(dict.fromkeys(named))}
    low, high, shown_as = np.zeros(len(places)), np.full(len(places), float(MANY)), {}
    for name, shown in counts:
        at, (least, most) = places[name], bounds_of(shown)
        low[at], high[at], shown_as[name] = max(low[at], least), min(high[at], most), shown

    rows = [({total: -1} | dict.fromkeys(parts, 1), 0, 0) for total, parts in equations]
    rows += [({samples(*name[1:]): 1, name: -1}, 0, MANY) for name in truth if name[0] == "patients"]
    rows += [({("left out", name[1]): 1, name: -1}, 0, MANY) for name in truth if name[0] == "lost"]
    for rate, part, whole in rates:
        if isinstance(rate, str):
            continue
        # A count that is not shown could be any multiple of 5.
        most = int(min(high[places[whole]], truth[samples("all")] + 5))
        parts, wholes = (
            [shown_as[name]] if isinstance(shown_as.get(name), int) else range(15, most + 1, 5)
            for name in (part, whole)
        )
        if not is_of_rounded_counts(rate, parts, wholes):
            digit = 0.0005 if rate == round(rate, 3) else 1e-9
            rows += [({part: 1, whole: digit - rate}, 0, MANY), ({part: -1, whole: digit + rate}, 0, MANY)]
    matrix = np.zeros((len(rows), len(places)))
    for at, (terms, _, _) in enumerate(rows):
        matrix[at, [places[name] for name in terms]] = list(terms.values())
    constraints = LinearConstraint(matrix, *zip(*(row[1:] for row in rows), strict=True))

    def extreme(name, sign):
        aim = sign * (np.arange(len(places)) == places[name])
        result = milp(aim, constraints=constraints, integrality=np.ones(len(places)), bounds=Bounds(low, high))
        assert result.success, "what is shared contradicts itself"
        return round(result.x[places[name]])

    small = [name for name, value in truth.items() if 0 < value < 11]
    return [name for name in small if extreme(name, 1) == truth[name] == extreme(name, -1)], len(small)
