"""Tokens as people type them."""

import re

KINDS = {"dx": "Diagnoses", "px": "Procedures", "rx": "Drugs"}
_VOCABULARIES = {
    name.lower(): name for name in ("ICD9CM", "ICD10CM", "ICD9Proc", "ICD10PCS", "CPT4", "HCPCS", "OMOP", "name")
}


def token_pattern(text: str) -> str:
    """`kind/vocabulary/code`, with or without a final `*`, spelled as the tables spell it."""
    match = re.fullmatch(r"(dx|px|rx)/([^/*]+)/(.+)", text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a token. Write kind/vocabulary/code, such as dx/ICD9CM/4280")
    kind, vocabulary, code = match.groups()
    vocabulary = _VOCABULARIES.get(vocabulary.lower(), vocabulary)
    if "*" in code[:-1] and vocabulary != "name":
        raise ValueError(f"{text!r} has a * that is not at its end")
    if vocabulary.startswith("ICD"):
        code = code.replace(".", "").upper()
    elif vocabulary == "name":
        code = " ".join(code.lower().split())
    return f"{kind}/{vocabulary}/{code}"


def label(token: str, name: str) -> str:
    """A name with its billing code, which clinicians know and which tells apart codes of one name."""
    _, vocabulary, code = token.split("/", 2)
    return f"{name} ({code})" if vocabulary.startswith(("ICD", "CPT", "HCPCS")) and name != code else name
