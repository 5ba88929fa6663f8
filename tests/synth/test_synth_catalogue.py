from collections import Counter

from ehrvec.pipeline.synth import icd, load_catalogue
from ehrvec.pipeline.synth.codebook import flattened, load_codebook


def test_every_code_is_in_the_cms_lists_and_has_one_number():
    codebook = load_codebook()
    for kind, pairs in (("diagnosis", codebook.diagnoses.items), ("procedure", codebook.procedures.items)):
        codes = flattened(pairs)
        assert [code for code, version in codes if code not in icd.titles(kind, version)] == []
        assert len(set(codes)) == len(codes) > 5000


def test_a_first_diagnosis_and_a_first_drug_belong_to_one_condition():
    catalogue = load_catalogue()
    uses = Counter([*catalogue.common_diagnoses, *catalogue.inpatient_drugs, *catalogue.rare_drugs])
    for condition in catalogue.conditions:
        uses.update([*condition.diagnoses, *condition.drugs])
    assert {(uses[c.diagnoses[0]], uses[c.drugs[0]]) for c in catalogue.conditions} == {(1, 1)}


def test_episodes_follow_conditions_that_exist():
    catalogue = load_catalogue()
    assert {name for episode in catalogue.acute for name in episode.follows} <= {c.name for c in catalogue.chronic}


def test_chronic_conditions_fit_the_bits_of_an_encounter():
    assert 24 <= len(load_catalogue().chronic) <= 63


def test_a_condition_is_found_by_name():
    failure = load_catalogue().condition("heart failure")
    assert (failure.diagnoses[0], failure.drugs[0], failure.risk) == (("4280", "I509"), "Furosemide", 0.65)
