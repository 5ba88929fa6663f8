"""Cache keys. A job's key covers its arguments, and the code, SQL and libraries that its function can reach.

That code is the function's module and all that it imports from ehrvec, however indirectly. An SQL file or a folder of
templates counts if it is an argument, or a constant of one of those modules.
"""

import re
import sys
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any

from pydantic import BaseModel

from ehrvec.pipeline.engine.manifest import digest, plain, sha256
from ehrvec.sql import Sql

# Those whose version can change a result, by the name that is imported.
_LIBRARIES = {name: name for name in ("duckdb", "gensim", "jinja2", "matplotlib", "numpy", "pyarrow", "scipy", "torch")}
_LIBRARIES |= {"sklearn": "scikit-learn"}
# Parsing every module would take a fifth of a second on each run. A test compares this with the parser's reading.
_IMPORT = re.compile(r"(?m)^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))|\"(ehrvec\.[\w.]+)\.\w+\"")
_FOR_TYPES_ALONE = re.compile(r"(?m)^if TYPE_CHECKING:\n(?:(?: .*)?\n)+")


def key_of(*values: object) -> str:
    return digest(values, _with_code)


def _with_code(value: Any) -> Any:
    if isinstance(value, Sql):
        return [value.text, value.name, value.drops_rows, value.is_enum]
    if isinstance(value, FunctionType):
        return [value.__qualname__, code_digest(value.__module__)]
    if isinstance(value, BaseModel) or hasattr(value, "__dataclass_fields__"):
        return [plain(value), code_digest(type(value).__module__)]
    return plain(value)


@cache
def code_digest(module: str) -> str:
    """Of a module of ehrvec or of the user's, with all that it reaches."""
    reached, waiting = {module}, [module]
    while waiting:
        new = imports(waiting.pop()) - reached
        reached |= new
        waiting += new - _LIBRARIES.keys()
    return digest([_own_digest(name) for name in sorted(reached)])


@cache
def imports(module: str) -> set[str]:
    """The modules of ehrvec and the libraries that it imports anywhere, or names in a path such as "ehrvec.a.B"."""
    file = _file(module)
    found = set()
    for source, names, *whole in _IMPORT.findall(_FOR_TYPES_ALONE.sub("", file.read_text("utf-8") if file else "")):
        found |= {source, *whole, *(f"{source}.{name}" for name in re.findall(r"\w+", names))}
    libraries = {name.partition(".")[0] for name in found} & _LIBRARIES.keys()
    return libraries | (found & _own_modules().keys())


@cache
def _own_digest(module: str) -> str:
    if module in _LIBRARIES:
        return version(_LIBRARIES[module])
    file = _file(module)
    return digest([file and sha256(file), *map(_resource_digest, resources(module))])


def resources(module: str) -> list[Sql | Path]:
    """The constants of a module that are SQL, alone or in a tuple, or that are a folder of templates."""
    constants = vars(sys.modules[module]) if module in sys.modules else {}
    values = [one for value in constants.values() for one in (value if type(value) is tuple else [value])]
    return [one for one in values if isinstance(one, Sql) or (isinstance(one, Path) and one.name == "templates")]


def _resource_digest(resource: Sql | Path) -> object:
    return key_of(resource) if isinstance(resource, Sql) else [sha256(path) for path in sorted(resource.iterdir())]


def _file(module: str) -> Path | None:
    loaded = getattr(sys.modules.get(module), "__file__", None)
    return _own_modules().get(module) or (Path(loaded) if loaded and loaded.endswith(".py") else None)


def _folders() -> list[Path]:
    specs = [find_spec(f"ehrvec.{package}") for package in ("models", "pipeline", "sql")]
    return [Path(str(spec and spec.origin)).parent for spec in specs]


@cache
def _own_modules() -> dict[str, Path]:
    return {
        ".".join(["ehrvec", *file.relative_to(folder.parent).with_suffix("").parts]).removesuffix(".__init__"): file
        for folder in _folders()
        for file in sorted(folder.rglob("*.py"))
    }


@cache
def installation_digest() -> str:
    """Of all of ehrvec's code, SQL and libraries."""
    files = sorted(
        file for folder in _folders() for file in folder.rglob("*") if file.suffix in {".py", ".sql", ".html"}
    )
    return digest([[sha256(file) for file in files], [version(library) for library in _LIBRARIES.values()]])
