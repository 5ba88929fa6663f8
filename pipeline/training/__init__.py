"""Embeddings, fits and the exported model. Each stage imports torch, gensim or scikit-learn only when it runs."""

import os

# OpenMP's threads spin while they wait. When anything else wants a core, that makes a fit many times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
