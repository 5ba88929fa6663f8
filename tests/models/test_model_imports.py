import subprocess
import sys

from models.planted import fitted, labelled

from ehrvec.models.ensemble import Ensemble


def test_only_networks_need_a_heavy_library_to_load(tmp_path):
    members = {name: fitted(name) for name in ("lr", "boosting", "utilisation")}
    Ensemble(members).fit(*labelled(50, 0)).save(tmp_path / "model")
    code = (
        "import sys; from ehrvec.models import attribution, faithfulness, loading, tuning;"
        "from ehrvec.models.embedding import pairs; from ehrvec.models.statistics import thresholds;"
        "print(len(loading.load_model(sys.argv[1]).members), *{'torch', 'gensim', 'sklearn'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code, tmp_path / "model"], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["3"]
