import subprocess

import pytest
from builds import Build
from extracts import write_tables
from operation.sites import Site

from ehrvec.pipeline.operation.builds import BuildsFolder


@pytest.fixture
def seen_by_git(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    listing = ["git", "-C", tmp_path, "ls-files", "--others", "--exclude-standard"]
    return lambda folder: subprocess.check_output([*listing, folder], text=True).split()


@pytest.mark.parametrize("own", [b"", b"*.log", b"*\n!.gitignore\n", b"# caf\xe9\r\n"])
def test_git_ignores_a_folder_that_has_its_own_rules(tmp_path, seen_by_git, own):
    source, out, site = write_tables(tmp_path / "source", "omop"), tmp_path / "out", Site(tmp_path)
    for folder, use in [(out, lambda: Build(source, out)), (site.folder, lambda: BuildsFolder.open(site.settings))]:
        folder.mkdir()
        for _ in ("new", "in use"):
            (folder / ".gitignore").write_bytes(own)
            assert seen_by_git(folder)
            use()
            assert seen_by_git(folder) == []
        rules = (folder / ".gitignore").read_bytes()
        use()
        assert rules.startswith(own)
        assert (folder / ".gitignore").read_bytes() == rules


def test_rules_behind_a_link_are_left_alone(tmp_path, seen_by_git):
    (tmp_path / "rules").write_text("*.log\n")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".gitignore").symlink_to(tmp_path / "rules")
    Build(write_tables(tmp_path / "source", "omop"), tmp_path / "out")
    assert (seen_by_git("out"), (tmp_path / "rules").read_text()) == ([], "*.log\n")
