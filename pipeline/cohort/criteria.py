"""Why an index date can give no sample, in the order in which the files of `sql/cohort` apply the criteria."""

REASONS = (
    # eligibility.sql, with the reasons of index_dates/ as its second
    "unknown patient",
    "the stay has no usable end",
    "the record ends within the hold-off or before",
    "no index date or no label",
    "listed with both labels",
    "listed twice",
    "under the minimum age",
    "over 120 years old",
    "died on or before the index date",
    # cohort.sql, with the reasons of labels/ as its fourth
    "before the data start",
    "has had the outcome already",
    "the horizon ends after the data end",
    "the horizon reaches a gap in the records of the outcome",
    "a visit of unknown kind may be the outcome",
    "not a test patient of the model",
    "not a test patient, and the horizon reaches the cut",
    "a test patient, before the cut",
    "a window holds too many codes",
    "past the cap on samples a patient",
)
