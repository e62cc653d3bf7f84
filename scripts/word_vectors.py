"""A few numbers for each English stem's meaning, so that what is learned of a word holds for its kin."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from truemark.gate.lexicon import lexicon_of
from truemark.text.words import stem

DIRECTIONS = 16
SPREAD = 0.12  # of each number; under the fit's penalty, a smaller spread trusts single words less


def read_vectors(folder: Path) -> dict[str, np.ndarray]:
    """The main directions of a BERT model's token embeddings, for the stems that the lexicon has."""
    table = load_file(folder / "model.safetensors")["embeddings.word_embeddings.weight"]
    tokens = (folder / "vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    forms = defaultdict(list)
    for token, vector in zip(tokens, table, strict=True):
        if token.isalpha() and len(token) > 2 and stem(token) in lexicon_of("en").weights:
            forms[stem(token)].append(vector)
    vectors = np.array([np.sum(each, axis=0, dtype=float) for each in forms.values()])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= vectors.mean(axis=0)
    main = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -DIRECTIONS:]
    return dict(zip(forms, main * SPREAD / main.std(), strict=True))
