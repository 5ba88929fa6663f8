"""Single fits, each in a process of its own: `fits.py NAME OUT` prints what it measured as JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from sklearn.metrics import roc_auc_score

from ehrvec.models.embedding.pairs import pair_counts, skipgram_loss
from ehrvec.models.samples import Samples
from ehrvec.pipeline.engine.output import read_outputs
from ehrvec.pipeline.features.feature_table import load_features
from ehrvec.pipeline.features.fitted_features import Features
from ehrvec.pipeline.matrices import token_matrix

EPOCHS = 4
BATCH = 256


def skipgram(trainer: str, out: Path) -> dict[str, float]:
    """On the daily contexts of training patients, judged on those of validation patients."""
    from ehrvec.models.embedding.neighbours import same_group_share
    from ehrvec.models.skipgram import SkipGram
    from ehrvec.models.word2vec import GensimSkipGram

    outputs = read_outputs(out, "treatment_embeddings")
    days, vocabulary = outputs["daily_contexts"].table().read(), outputs["treatment_embeddings"].table().read()
    tokens = vocabulary["token"].combine_chunks()
    contexts = token_matrix(days["drugs"], tokens) + token_matrix(days["diagnoses"], tokens)
    training, held_out = (
        contexts[pc.is_in(days["subject_id"], outputs["splits"].table().read(split=side)["subject_id"]).to_numpy()]
        for side in ("train", "validation")
    )
    started = time.perf_counter()
    if trainer == "counts":
        fitted = SkipGram().fit(pair_counts(training), training.sum(axis=0))
    else:
        fitted = GensimSkipGram(workers=2).fit(training)
    seconds = time.perf_counter() - started
    loss = skipgram_loss(fitted.vectors_, fitted.context_vectors_, pair_counts(held_out), training.sum(axis=0))
    grouped = vocabulary["group_source"].is_valid().to_numpy()
    groups = np.unique(vocabulary["group_token"].to_numpy()[grouped], return_inverse=True)[1]
    forms = {"input": fitted.vectors_, "stored": fitted.vectors_ + fitted.context_vectors_}
    shares = {form: same_group_share(vectors[grouped], groups)[0] or 0 for form, vectors in forms.items()}
    return {"seconds": seconds, "loss": loss} | shares


def patient2vec(form: str, out: Path) -> dict[str, float]:
    """A fixed number of epochs at one batch size, with no validation passes."""
    import torch

    from ehrvec.models.patient2vec import Patient2Vec

    outputs = read_outputs(out, "features")
    vectors = Features.load(outputs["bundle"].folder).vectors
    (rows, training), (tested, test) = (
        load_features(outputs["features"].table(), len(vectors), s) for s in ("train", "test")
    )
    labels = rows["label"].to_numpy()
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])  # The first optimiser loads much of torch.
    if form == "fp32":
        import ehrvec.models.networks.training

        ehrvec.models.networks.training.training_dtype = lambda *_: torch.float32
    started = time.perf_counter()
    if form == "padded":
        score = _fit_padded(training, labels, vectors)
    else:
        model = Patient2Vec(vectors, batch_size=BATCH, max_epochs=EPOCHS, device="cpu").fit(training, labels)
        assert len(model.history_) == EPOCHS
        score = model.decision_function
    rate = EPOCHS * len(training) / (time.perf_counter() - started)
    return {"samples_a_second": rate, "auroc": roc_auc_score(tested["label"], score(test))}


def _fit_padded(training: Samples, labels: np.ndarray, vectors: np.ndarray):  # noqa: ANN202
    """Each batch is padded to its own fullest window. Vectors are scaled down so that the GRU does not saturate."""
    import torch

    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from transcription import PaddedPatient2Vec

    torch.manual_seed(0)
    table = torch.cat([torch.tensor(vectors) / 10, torch.zeros(1, vectors.shape[1])])
    network = PaddedPatient2Vec(vectors.shape[1], 256, 3, training.static.shape[1])
    torch.nn.init.normal_(network.w_beta, std=0.02)
    optimiser = torch.optim.AdamW(network.parameters(), 0.001, fused=True)

    def forward(samples: Samples, outcomes: np.ndarray) -> tuple[torch.Tensor, ...]:
        sizes = np.diff(samples.windows.indptr)
        codes = np.full((len(sizes), max(sizes.max(), 1)), len(vectors))
        codes[np.arange(codes.shape[1]) < sizes[:, None]] = samples.windows.indices
        windows = torch.nn.functional.embedding(torch.tensor(codes), table).unflatten(0, (len(samples), -1))
        return network(windows, torch.tensor(samples.static), torch.tensor(outcomes, dtype=torch.float32), 0.05)

    for _ in range(EPOCHS):
        for batch in torch.randperm(len(training)).split(BATCH):
            optimiser.zero_grad()
            forward(training.take(batch.numpy()), labels[batch.numpy()])[2].backward()
            optimiser.step()
    return torch.no_grad()(
        lambda samples: torch.cat([forward(part, np.zeros(len(part)))[0] for part in samples.batches(BATCH)])
    )


def search(_: str, out: Path) -> dict[str, float]:
    """A loaded index against one bare product of its matrix with a vector, each at its best of 50."""
    from ehrvec.pipeline.queries import PatientSearch, Query

    loaded = PatientSearch(out)
    index = loaded.stored.index
    matrix, patients = np.concatenate(index.blocks), index.patients.ids[:1000].tolist()

    def best(work, times: int = 50) -> float:  # noqa: ANN001
        return min(_timed(work) for _ in range(times))

    return {
        "days": len(matrix),
        "product_ms": best(lambda: matrix @ matrix[0]),
        "search_ms": best(lambda: index.search(matrix[:1], 10, patients[:1])),
        "described_ms": best(lambda: loaded.answers([Query(patients[0])], 5)),
        "batched_ms": best(lambda: index.search(matrix[:1000], 10, patients), 2) / 1000,
    }


def _timed(work) -> float:  # noqa: ANN001
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


FITS = {
    "counts": skipgram,
    "gensim": skipgram,
    "bf16": patient2vec,
    "fp32": patient2vec,
    "padded": patient2vec,
    "search": search,
}

if __name__ == "__main__":
    print(json.dumps(FITS[sys.argv[1]](sys.argv[1], Path(sys.argv[2]))))
