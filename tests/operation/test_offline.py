import shutil
import subprocess

import pytest
import yaml
from operation.sites import QUICK
from product.commands import BIN

from ehrvec.pipeline.synth import write_extract

CUT_OFF = ["unshare", "--net", "--map-root-user"]


def test_a_whole_build_needs_no_network(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*CUT_OFF, "true"], capture_output=True).returncode:
        pytest.skip("a network namespace cannot be made here")
    write_extract(tmp_path / "source", "mimic4", 300)
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(QUICK))
    command = [*CUT_OFF, BIN / "ehrvec", "run", "source", "--out", "out", "--config", "site.yaml"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "out" / "model" / "model.json").exists()
    assert (tmp_path / "out" / "report" / "index.html").exists()
