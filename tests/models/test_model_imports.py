import subprocess
import sys


def test_the_array_modules_load_no_heavy_library():
    code = (
        "import sys; from ehrvec.models import errors, estimator, metrics, pairs, samples;"
        "print(*{'torch', 'gensim', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split() == []
