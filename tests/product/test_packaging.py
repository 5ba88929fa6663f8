import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import metadata

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

FOLDERS = ("api", "assets", "cli", "models", "pipeline", "sql")


def test_the_wheel_holds_every_source_file_under_one_namespace(request, tmp_path):
    root, copy = request.config.rootpath, tmp_path / "copy"
    for folder in FOLDERS:
        shutil.copytree(root / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / file, copy)
    sources = {
        f"ehrvec/{path.relative_to(copy)}".replace("/api/", "/")
        for folder in FOLDERS
        for path in (copy / folder).rglob("*.*")
    }
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", copy], check=True, capture_output=True)
    (wheel,) = (copy / "dist").iterdir()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == sources


def test_each_dependency_has_a_lower_bound_and_supports_each_python_that_ehrvec_does(request):
    """`make lowest` tests the bounds themselves."""
    project = tomllib.loads((request.config.rootpath / "pyproject.toml").read_text())["project"]
    extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
    pythons = list(SpecifierSet(project["requires-python"]).filter(f"3.{minor}.99" for minor in range(30)))
    for needed in map(Requirement, project["dependencies"] + extras):
        assert ">=" in {bound.operator for bound in needed.specifier}, needed
        installed = metadata(needed.name)
        assert installed["Version"] in needed.specifier, needed
        assert list(SpecifierSet(installed.get("Requires-Python", "")).filter(pythons)) == pythons, needed
