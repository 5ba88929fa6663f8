"""The tables of the embeddings and of the search for similar patients."""

from ehrvec.pipeline.disclosure import WITHHELD, interval, shown, shown_percent
from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.report.table import ReportTable
from ehrvec.pipeline.tokens import KINDS

EMBEDDINGS = {"treatment_embeddings": "Treatment", "visit_embeddings": "Visit"}
_METHODS = {
    "treatment_vectors": "Treatment vectors",
    "tf_idf": "TF-IDF on the same drugs",
    "random": "Random days of other patients",
    "gap_to_tf_idf": "Treatment vectors minus TF-IDF",
    "gap_to_random": "Treatment vectors minus random",
}


def similarity_tables(found: Tree, sizes: Tree) -> dict[str, ReportTable]:
    examples = found["examples"]
    tables = {
        "embeddings": _embeddings(found["codes"], sizes),
        "drug_neighbours": _neighbours("The commonest drugs and their nearest drugs", examples["drug_neighbours"]),
        "joint_neighbours": _neighbours("The commonest codes and their nearest codes", examples["joint_neighbours"]),
        "published_pairs": _published(examples["published"]),
    }
    if search := found.get("search"):
        tables["search"] = ReportTable(
            "Diagnoses shared with the nearest other patients",
            ["Neighbours by", "Nearest patient", "Nearest five"],
            [
                [title, interval(search["nearest"][name]), interval(search["nearest_five"][name])]
                for name, title in _METHODS.items()
            ],
        )
    if admissions := found.get("admissions"):
        tables["admissions"] = ReportTable(
            "Principal diagnoses with the most and least similar treatment",
            ["Pairs", "Admitted with", "Admitted with", "Cosine"],
            [
                [end.replace("_", " ").capitalize(), pair["first"], pair["second"], shown(pair["cosine"])]
                for end, pairs in admissions.items()
                for pair in pairs
            ],
            range(3),
        )
    return {name: table for name, table in tables.items() if table.rows}


def _embeddings(codes: Tree, sizes: Tree) -> ReportTable:
    def same_group(test: Tree | None) -> str:
        return f"{shown_percent(test['share'])} of {shown(test['pairs'])}" if test else "no pairs"

    return ReportTable(
        "The embeddings",
        [
            "Embedding",
            "Codes",
            "Patients a code needs",
            *(f"Same-group pairs of {kind.lower()}" for kind in KINDS.values()),
            "Stability",
        ],
        [
            [
                EMBEDDINGS[name],
                shown(sizes[name]["rows"]),
                shown(sizes[name]["minimum_patients"]),
                *(same_group(measured["same_group"].get(kind)) for kind in KINDS),
                shown_percent(measured["stability"]),
            ]
            for name, measured in codes.items()
        ],
    )


def _neighbours(title: str, listed: list[Tree]) -> ReportTable:
    def cell(near: Tree) -> str:
        return WITHHELD if near["code"] == WITHHELD else f"{near['code']}, {shown(near['cosine'])}"

    rows = [[row["code"], *map(cell, row["neighbours"]), "", "", ""][:4] for row in listed]
    return ReportTable(title, ["Code", "Nearest, and cosine", "Second", "Third"], rows, range(4))


def _published(pairs: list[Tree]) -> ReportTable:
    rows = [
        [
            f"Table {pair['table']}",
            f"{pair['entry']} → {pair['neighbour']}",
            f"{pair['here']['entry']} → {pair['here']['neighbour']}",
            str(pair["published_rank"]),
            pair["here"]["rank"],
        ]
        for pair in pairs
    ]
    return ReportTable(
        "The published pairs in this extract",
        ["From", "Published pair", "Here", "Published rank", "Rank here"],
        rows,
        range(3),
    )
