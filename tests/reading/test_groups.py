import pandas as pd
import pytest

from ehrvec.pipeline.errors import EhrvecError

STAY = [("2101-01-01", "2101-01-02")]
PRODUCTS = [
    (
        "0002-0800",
        "Lopressor",
        "METOPROLOL TARTRATE",
        "Adrenergic beta-Antagonists [MoA],beta-Adrenergic Blocker [EPC]",
        "NDA",
    ),
    ("50090-123", "Toprol", "METOPROLOL SUCCINATE", "", "ANDA"),
    ("0338-0049", "Saline®", "SODIUM CHLORIDE", "Osmotic Activity [MoA],Osmotic Laxative [EPC]", "NDA"),
    ("0338-0050", "Tenormin", "ATENOLOL", "beta-Adrenergic Blocker [EPC], Adrenergic beta-Antagonists [MoA]", "NDA"),
]


@pytest.fixture
def reference(tmp_path):
    (tmp_path / "reference").mkdir()

    def write(name, rows, delimiter="\t", encoding="utf-8"):
        (tmp_path / "reference" / name).write_text("\n".join(delimiter.join(map(str, row)) for row in rows), encoding)
        return {"reference": tmp_path / "reference"}

    return write


def groups(built):
    return dict(built.rows("codes", "token", "group_name"))


def test_icd9_and_icd10_share_ccs_groups_out_of_the_box(build):
    built = build(
        "mimic4", admissions=STAY, diagnoses_icd=[("4019", 9), ("I10", 10), ("U999", 10)], procedures_icd=[("9604", 9)]
    )
    assert built.rows("codes", "token", "group_token", "group_name") == [
        ("dx/ICD10CM/I10", "dx/CCS/98", "Essential hypertension"),
        ("dx/ICD10CM/U999", "dx/ICD10CM/U99", "U99"),
        ("dx/ICD9CM/4019", "dx/CCS/98", "Essential hypertension"),
        ("px/ICD9Proc/9604", "px/ICD9Proc/9604", "9604"),
    ]
    assert built.quality()["coverage"][0]["grouped"] == {"codes": 2, "rows": 2}


def test_ahrqs_files_are_read_as_published(build, reference):
    header = ("'ICD-9-CM CODE'", "'CCS CATEGORY'", "'CCS CATEGORY DESCRIPTION'", "'ICD-9-CM CODE DESCRIPTION'")
    rows = [
        ("NOTE: a note.",),
        header,
        ("'     '", "'0  '", "'None'", '"NONE"'),
        ("'9604 '", "'216'", "'Mech ventil '", '"A, B"'),
    ]
    built = build(settings=reference("$prref 2015.csv", rows, ","), admissions=STAY, procedures_icd=[("9604",)])
    assert built.rows("codes", "group_token", "group_name") == [("px/CCS/216", "Mech ventil")]


def test_the_users_own_groups_win_and_the_longest_match_among_them(build, reference):
    rows = [
        ("Token", "Group"),
        ("dx/ICD9CM/4*", "Circulation"),
        ("dx/ICD9CM/428*", "Pump"),
        ("dx/ICD9CM/428.0", "Exact"),
    ]
    built = build(
        settings=reference("mine.csv", rows, ";"),
        admissions=STAY,
        diagnoses_icd=[("4019",), ("4280",), ("42822",), ("486",), ("5849",)],
    )
    assert list(groups(built).values()) == [
        "Circulation",
        "Exact",
        "Pump",
        "Circulation",
        "Acute and unspecified renal failure",
    ]


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("groups.csv", [("code", "label")], "no header"),
        ("mine.csv", [("token", "group"), ("4019", "A")], "'4019' is not a token"),
        ("mine.csv", [("token", "group"), ("dx/ICD9CM/4019", "A"), ("dx/ICD9CM/401.9", "B")], "in two groups"),
        ("mine.csv", [("icd", "class")], "found no header"),
        ("groups.xlsx", [("PK",)], "Save it as CSV"),
        ("notes.csv", [("a", "b", "c")], "holds no reference file"),
    ],
)
def test_a_reference_that_cannot_be_used_says_why(build, reference, name, rows, message):
    with pytest.raises(EhrvecError, match=message):
        build(settings=reference(name, rows, ",")).make("reference")


@pytest.fixture
def with_directory(build, reference):
    header = ("PRODUCTNDC", "PROPRIETARYNAME", "SUBSTANCENAME", "PHARM_CLASSES", "MARKETINGCATEGORYNAME")
    folder = reference("product.txt", [header, *PRODUCTS], encoding="cp1252")
    orders = [("Metoprolol XL", "0"), ("MTP", "50090012301"), ("NS", "338004904"), ("Tenormin 25", "0"), ("Bag", "0")]
    rows = [{"drug": drug, "ndc": ndc, "startdate": "2101-01-01"} for drug, ndc in orders]
    return lambda **settings: build(settings=folder | settings, admissions=STAY, prescriptions=rows)


def test_drugs_are_classed_by_ndc_or_name_and_saline_is_no_laxative(with_directory):
    built = with_directory()
    assert built.rows("splits", "split") == ["train"]
    assert built.rows("codes", "name", "ingredient", "group_name") == [
        ("bag", None, "bag"),
        ("metoprolol xl", "metoprolol", "beta-Adrenergic Blocker"),
        ("mtp", "metoprolol", "beta-Adrenergic Blocker"),
        ("ns", "sodium chloride", "Fluids and electrolytes"),
        ("tenormin 25", "atenolol", "beta-Adrenergic Blocker"),
    ]


@pytest.mark.parametrize(
    ("drug_tokens", "expected"),
    [
        (
            "ingredient",
            ["rx/ingredient/atenolol", "rx/ingredient/metoprolol", "rx/ingredient/sodium chloride", "rx/name/bag"],
        ),
        ("class", ["rx/EPC/beta-adrenergic blocker", "rx/ehrvec/fluids and electrolytes", "rx/name/bag"]),
    ],
)
def test_ingredients_or_classes_can_be_the_drug_tokens(with_directory, drug_tokens, expected):
    built = with_directory(
        codes={"drug_tokens": drug_tokens}, visit_embeddings={"minimum_patients": 1, "dimensions": 2}
    )
    assert built.rows("daily_contexts", "drugs") == built.rows("visit_windows", "codes") == [expected]
    assert built.rows("visit_embeddings", "token") == expected


def test_classes_as_tokens_are_refused_where_none_is_known(build):
    with pytest.raises(EhrvecError, match="none is known for any drug"):
        build(settings={"codes": {"drug_tokens": "class"}}, prescriptions=[("Heparin", "2101-01-01")]).make("rollups")


def test_an_athena_vocabulary_gives_names_ingredients_classes_and_ccs(build, reference):
    concepts = [
        ("concept_id", "concept_name", "domain_id", "vocabulary_id", "concept_class_id", "concept_code"),
        (320128, "High blood pressure", "Condition", "SNOMED", "Clinical Finding", "59621000"),
        (1, "Benign", "Condition", "ICD9CM", "4-dig billing code", "401.1"),
        (2, "Primary", "Condition", "ICD10CM", "3-char billing code", "I10"),
        (3, "In pregnancy", "Condition", "ICD9CM", "5-dig billing code", "642.00"),
        (10, "lisinopril 10 MG Oral Tablet", "Drug", "RxNorm", "Clinical Drug", "314076"),
        (11, "Lisinopril", "Drug", "RxNorm", "Ingredient", "29046"),
        (12, "ACE INHIBITORS, PLAIN", "Drug", "ATC", "ATC 3rd", "C09A"),
    ]
    reference("CONCEPT.csv", concepts)
    reference("CONCEPT_ANCESTOR.csv", [("ancestor_concept_id", "descendant_concept_id"), (11, 10), (12, 10)])
    mapped = [("concept_id_1", "concept_id_2", "relationship_id"), *((icd, 320128, "Maps to") for icd in (1, 2, 3))]
    built = build(
        "omop",
        reference("CONCEPT_RELATIONSHIP.csv", mapped) | {"codes": {"daily_diagnoses": "group"}},
        condition_occurrence=[(320128, "2011-01-01")],
        drug_exposure=[(10, "2011-01-01")],
    )
    assert built.rows("codes", "name", "ingredient", "group_token") == [
        ("High blood pressure", None, "dx/CCS/98"),
        ("lisinopril 10 MG Oral Tablet", "lisinopril", "rx/ATC/C09A"),
    ]
    assert built.rows("daily_contexts", "drugs", "diagnoses") == [(["rx/OMOP/10"], ["dx/CCS/98"])]


@pytest.mark.parametrize("extract", ["mimic3-demo", "mimic4-demo"])
def test_the_published_references_cover_the_demos(open_data, build_from, extract):
    built = build_from(open_data / extract, reference=open_data / "reference")
    codes = built.table("codes").to_pandas().set_index("token")
    assert set(codes[codes.index.str.contains("/ICD")]["group_source"]) == {"CCS"}
    main = built.table("events").to_pandas().query("drug_type == 'MAIN'")
    assert pd.notna(codes.loc[main["token"], "group_source"]).mean() >= 0.7
    assert (
        not codes[codes.index.str.contains("sodium chloride|potassium|ringer")]["group_name"]
        .str.contains("Laxative")
        .any()
    )
