"""Refusing code patterns and admission types that would select nobody, or miss some, for how they are spelled."""

import difflib
from dataclasses import dataclass
from typing import NamedTuple, Self

from ehrvec.pipeline.cohort.criteria import pattern_steps, task_values
from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS
from ehrvec.pipeline.engine import Check, Plan, Tree, Work
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.task import IN_STAY_INDEXES, Task
from ehrvec.pipeline.tables.sql_chains import Chain, run_steps
from ehrvec.pipeline.tokens import KINDS, listed, vocabulary_of
from ehrvec.sql import Sql

OUTCOME_CODES_OCCUR = Check(
    "outcome_codes_occur", "Each of the task's outcome codes occurs in the extract.", blocking=False
).only_if(lambda plan, limits: plan.settings.task.outcome_codes)
MOST_PASSED_OVER = 0.05
_OUTCOME, _SUGGESTED = "task.outcome_codes", 3
_QUERIES = _VOCABULARIES, _COMMON, _TYPES = (
    Sql("cohort/patterns/vocabularies"),
    Sql("cohort/patterns/common"),
    Sql("cohort/admission_types"),
)


class _Recorded(NamedTuple):
    matched: dict[str, list[str]]
    """The kinds of code that each pattern selects, if any."""
    shares: dict[str, float]
    """Of its kind's rows, by `kind/vocabulary`."""
    has_ancestors: bool


@dataclass(frozen=True)
class Spellings:
    """A task's patterns and admission types, with the tables to hold them against."""

    patterns: dict[str, tuple[str, ...]]
    admission_types: dict[str, tuple[str, ...]]
    before_discharge: list[str]
    """The settings whose codes are looked for in the index stay, without hindsight."""
    index: str | None
    chain: Chain
    strict: bool
    """Each must occur. Off for a model's own, which were checked where it was trained and may be rare here."""

    @classmethod
    def of(cls, plan: Plan, task: Task, strict: bool) -> Self | None:
        criteria = {
            f"task.{kind}.{at}": one for kind in ("include", "exclude") for at, one in enumerate(getattr(task, kind))
        }
        patterns = {"task.index_codes": task.index_codes, _OUTCOME: task.outcome_codes}
        patterns |= {f"{name}.codes": one.codes for name, one in criteria.items()}
        types = {f"{name}.admission_types": one.admission_types for name, one in criteria.items()}
        early = [f"{name}.codes" for name, one in criteria.items() if one.within == "index_stay" and not one.hindsight]
        if not (steps := pattern_steps(task)):
            return None
        return cls(
            patterns,
            types,
            early,
            task.index,
            Chain.of(steps, plan.tables(), task_values(task) | {"fewest": FEWEST_PATIENTS}, _QUERIES),
            strict,
        )


def check_spellings(work: Work, asked: Spellings) -> Tree:
    with connect(work, asked.chain.tables, **asked.chain.values) as database:
        run_steps(database, asked.chain.steps)
        recorded = _Recorded(
            dict(database.execute("SELECT pattern, list(DISTINCT token[:2]) FROM matches GROUP BY pattern").fetchall()),
            dict(database.execute(_VOCABULARIES).fetchall()),
            database.row("SELECT EXISTS (FROM raw_concept_ancestor)")[0],
        )
        for setting, types in asked.admission_types.items():
            _require_types(database, setting, types, asked.strict)
        _refuse_codes_not_yet_known(asked, recorded)
        warning = None
        for setting, patterns in asked.patterns.items():
            _require_every_vocabulary(setting, patterns, recorded)
            if unmatched := _unmatched(setting, patterns, recorded, asked.strict):
                said = f"No code of this extract matches {', '.join(unmatched)} in {setting}."
                if setting != _OUTCOME or recorded.matched.keys().isdisjoint(patterns):
                    # The message may end up in a log, so it names no rare code.
                    guess = suggestions(database, unmatched[0], FEWEST_PATIENTS)
                    effect = " Every label would be false." * (setting == _OUTCOME)
                    raise EhrvecError(f"{said}{effect} {guess}`ehrvec codes SOURCE NAME` finds tokens.")
                warning = said
    return OUTCOME_CODES_OCCUR.warning(warning)


def _refuse_codes_not_yet_known(asked: Spellings, recorded: _Recorded) -> None:
    def kinds(setting: str) -> set[str]:
        return {kind for pattern in asked.patterns[setting] for kind in recorded.matched.get(pattern, ())}

    for setting in asked.before_discharge:
        if kinds(setting) - {"rx"} and (asked.index in IN_STAY_INDEXES or "rx" in kinds("task.index_codes")):
            raise EhrvecError(
                f"{setting} cannot be judged at the index: a stay's diagnoses and procedures are known at its end. "
                "Look at earlier records with `within: ever`, or add `hindsight: true` to select on the future."
            )


def _require_every_vocabulary(setting: str, patterns: tuple[str, ...], recorded: _Recorded) -> None:
    """Codes of one kind are often recorded in two vocabularies, and a list for one would miss the other's patients."""
    missed = "outcomes" if setting == _OUTCOME else "patients"
    descending = [pattern for pattern in patterns if "/OMOP/" in pattern and pattern.endswith("+")]
    if descending and not recorded.has_ancestors:
        raise EhrvecError(
            f"{setting} has {descending[0]}, and descendants need the table concept_ancestor. Add it to the extract or "
            "the reference folder, or list the concepts themselves."
        )
    named = {vocabulary for pattern in patterns if (vocabulary := vocabulary_of(pattern))}
    kinds = {name[:2] for name in named} - {pattern[:2] for pattern in patterns if not vocabulary_of(pattern)}
    for name, share in recorded.shares.items():
        if name in named or name[:2] not in kinds or share <= MOST_PASSED_OVER:
            continue
        none = f" If there is none, write {name}/none."
        if name.endswith("/OMOP"):
            raise EhrvecError(
                f"{setting} names no {name} token, but this extract records those by standard concept, so {missed} "
                f"would be missed. List the concepts, as {name}/<concept_id>; `ehrvec codes` finds them.{none}"
            )
        if "/ICD" in name and any(other.startswith(f"{name[:2]}/ICD") for other in named):
            raise EhrvecError(
                f"{setting} names no {name} code, but this extract has many, so {missed} that are recorded in that "
                f"version would be missed. List its codes too, as {name}/<code>.{none}"
            )
    if unrecorded := sorted(kinds - {name[:2] for name in recorded.shares}):
        entry = next(pattern for pattern in patterns if pattern.startswith(unrecorded[0]))
        raise EhrvecError(
            f"{setting} has {entry}, but this extract records no {KINDS[unrecorded[0]].lower()}, so {missed} would be "
            "missed. Add their table, or leave out the entry."
        )


def _unmatched(setting: str, patterns: tuple[str, ...], recorded: _Recorded, strict: bool) -> list[str]:
    """Those worth a word. One in a vocabulary that the extract does not use is not, as long as another matches."""
    meant = [pattern for pattern in patterns if not pattern.lower().endswith("/none")]
    unmatched = [pattern for pattern in meant if pattern not in recorded.matched]
    could_occur = [pattern for pattern in unmatched if vocabulary_of(pattern) in recorded.shares]
    if setting == _OUTCOME:
        return unmatched
    if len(unmatched) == len(meant):
        return unmatched if strict or not could_occur else []
    return [pattern for pattern in unmatched if strict and (pattern in could_occur or not vocabulary_of(pattern))]


def suggestions(database: Database, pattern: str, fewest_patients: int) -> str:
    """The `spellings` that are most like a pattern, as a question. Empty if none is."""
    common = database.execute(_COMMON, fewest=fewest_patients).fetchall()
    vocabulary, _, code = pattern.rstrip("*+").rpartition("/")
    names = dict(common)
    if any(spelling.startswith(pattern) for spelling in names):
        return f"Did you mean {pattern}*, for every code that begins so? "
    scores = {
        spelling: max(
            _likeness(code, spelling.rpartition("/")[2]) + 0.1 * spelling.startswith(f"{vocabulary}/"),
            _likeness(code, name),
        )
        for spelling, name in names.items()
    }
    near = sorted((one for one in scores if scores[one] >= 0.75), key=lambda one: -scores[one])[:_SUGGESTED]
    return f"Did you mean {listed([f'{spelling} ({names[spelling]})' for spelling in near])}? " if near else ""


def _likeness(typed: str, known: str) -> float:
    """To any run of its words, or to its beginning, since a pattern is often shorter than what it is meant to match."""
    typed, words = typed.lower(), known.lower().split()
    size = len(typed.split())
    runs = [known.lower()[: len(typed)], *(" ".join(words[at : at + size]) for at in range(len(words)))]
    return max(difflib.SequenceMatcher(None, typed, run).ratio() for run in runs)


def _require_types(database: Database, setting: str, types: tuple[str, ...], strict: bool) -> None:
    if not types:
        return
    recorded = dict(database.execute(_TYPES).fetchall())
    if (unmatched := [name for name in types if name not in recorded]) and (strict or len(unmatched) == len(types)):
        common = [name for name, patients in recorded.items() if patients >= FEWEST_PATIENTS]
        advice = f"The common ones are: {', '.join(common)}." if common else "`ehrvec check` lists the types."
        raise EhrvecError(f"No admission of this extract has the type {', '.join(unmatched)} in {setting}. {advice}")
