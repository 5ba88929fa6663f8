import shutil
import subprocess
import sys
import zipfile

FOLDERS = ("assets", "cli", "models", "pipeline", "sql")


def test_the_wheel_holds_every_source_file_under_one_namespace(request, tmp_path):
    root, copy = request.config.rootpath, tmp_path / "copy"
    for folder in FOLDERS:
        shutil.copytree(root / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / file, copy)
    sources = {f"ehrvec/{path.relative_to(copy)}" for folder in FOLDERS for path in (copy / folder).rglob("*.*")}
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", copy], check=True, capture_output=True)
    (wheel,) = (copy / "dist").iterdir()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == sources
