"""Tokens as people type them."""

import re
from collections.abc import Iterable, Sequence

KINDS = {"dx": "Diagnoses", "px": "Procedures", "rx": "Drugs"}
_VOCABULARIES = {
    name.lower(): name for name in ("ICD9CM", "ICD10CM", "ICD9Proc", "ICD10PCS", "CPT4", "HCPCS", "OMOP", "name")
}
GROUP_SOURCES = {name.lower(): name for name in ("CCS", "ATC", "EPC", "ehrvec", "own", "ingredient")}


def token_pattern(text: str) -> str:
    """`kind/vocabulary/code`, with or without a final `*`, spelled as the tables spell it."""
    match = re.fullmatch(r"(dx|px|rx)/([^/*]+)/(.+)", text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a token. Write kind/vocabulary/code, such as dx/ICD9CM/4280")
    kind, vocabulary, code = match.groups()
    vocabulary = (_VOCABULARIES | GROUP_SOURCES).get(vocabulary.lower(), vocabulary)
    if "*" in code[:-1] and vocabulary != "name":
        raise ValueError(f"{text!r} has a * that is not at its end")
    if vocabulary.startswith("ICD"):
        code = code.replace(".", "").upper()
    elif vocabulary in ("name", "ingredient", "EPC"):
        code = " ".join(code.lower().split())
    return f"{kind}/{vocabulary}/{code}"


def code_patterns(texts: Iterable[str]) -> tuple[str, ...]:
    """As `token_pattern` spells them. One may also end in `+` for descendants, or be the name of a clinical group."""
    found = {" ".join(text.split()) if _is_name(text) else token_pattern(text) for text in texts}
    for pattern in found:
        if re.match(r"../(ICD|CPT|HCPCS|CCS|ATC|OMOP).*\+$", pattern) and not re.fullmatch(r"../OMOP/\d+\+", pattern):
            raise ValueError(f"{pattern!r} ends in +, which is for an OMOP concept's descendants. Use * for any ending")
    return tuple(sorted(found))


def _is_name(text: str) -> bool:
    return bool(re.search(r"[^\W\d]{3}", text)) and not re.match(r"(?i)\s*(dx|px|rx|icd\w*|omop|cpt4?)\s*[/:]", text)


def vocabulary_of(pattern: str) -> str | None:
    """`kind/vocabulary`, or None for a clinical group."""
    kind, _, rest = pattern.partition("/")
    vocabulary = rest.partition("/")[0]
    return f"{kind}/{vocabulary}" if kind in KINDS and vocabulary.lower() not in GROUP_SOURCES else None


def listed(items: Sequence[str], most: int | None = None) -> str:
    """As "a, b or c"."""
    *others, last = [*items[:most], f"{len(items) - most} more"] if most and len(items) > most + 1 else items
    return f"{', '.join(others)} or {last}" if others else last


def label(token: str, name: str) -> str:
    """A name with its billing code, which clinicians know and which tells apart codes of one name."""
    _, vocabulary, code = token.split("/", 2)
    return f"{name} ({code})" if vocabulary.startswith(("ICD", "CPT", "HCPCS")) and name != code else name
