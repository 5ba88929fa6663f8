"""Tokens as people type them."""

import re


def token_pattern(text: str) -> str:
    """`kind/vocabulary/code`, with or without a final `*`, spelled as the tables spell it."""
    match = re.fullmatch(r"(dx|px|rx)/([^/*]+)/(.+)", text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a token. Write kind/vocabulary/code, such as dx/ICD9CM/4280")
    kind, vocabulary, code = match.groups()
    if vocabulary.startswith("ICD"):
        code = code.replace(".", "").upper()
    elif vocabulary == "name":
        code = " ".join(code.lower().split())
    return f"{kind}/{vocabulary}/{code}"
