"""Make the files that an NLI model runs from: merge our adapters into its base weights, and quantize them.

The package holds only the adapters and a graph without weights. `scripts/build_gate_graph.py` makes the graph
from the names and the order of `graph_weights`. Any edit to this file makes users prepare their models again.
"""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DATA = Path(__file__).parent / "data"
GRAPH, WEIGHTS, EMBEDDINGS, TOKENIZER = "nli.onnx", "weights.bin", "embeddings.npy", "tokenizer.json"
ALIGNMENT = 4096  # ONNX Runtime maps a weight into memory only from the start of a page

# Both models have the shape of DeBERTa-v3-base, so one graph runs either.
LAYERS, WIDTH, HEADS, BUCKETS, MAX_DISTANCE = 12, 768, 12, 256, 512
EPSILON = 1e-7
FROZEN_LAYERS = 5  # these have no adapters; the tokens' marks are added after them
PROJECTIONS = tuple(f"attention.self.{kind}_proj" for kind in ("query", "key", "value"))
ADAPTED = (*PROJECTIONS, "attention.output.dense", "intermediate.dense", "output.dense")


def prepare(name: str, adapters: Path, weights_file: Path, tokenizer_file: Path, place: Path) -> None:
    from rich.console import Console
    from rich.progress import track
    from safetensors.numpy import load_file

    place.mkdir(exist_ok=True)
    base = {key.removeprefix("deberta."): each for key, each in load_file(weights_file).items()}
    parts = graph_weights(base, load_file(adapters))
    label = f"Preparing the gate's {name} model"
    with (place / WEIGHTS).open("wb") as out:
        for part in track(parts, label, total=LAYERS + 1, console=Console(file=sys.stderr)):
            for weight in part.values():
                out.write(weight.tobytes() + bytes(-weight.nbytes % ALIGNMENT))
    np.save(place / EMBEDDINGS, base["embeddings.word_embeddings.weight"])
    shutil.copyfile(tokenizer_file, place / TOKENIZER)
    shutil.copyfile(DATA / GRAPH, place / GRAPH)
    for path in place.iterdir():  # or a power cut could leave the folder with its name and without its data
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def graph_weights(base: Mapping[str, Array], adapters: Mapping[str, Array]) -> Iterator[dict[str, Array]]:
    """The graph's weights by name: those outside the layers, then those of each layer."""

    def floats(name: str) -> Array:
        # In float32, sums would differ with the number of threads, and so would the rounded weights.
        return (adapters if name in adapters else base)[name].astype(np.float64)

    def merged(name: str) -> Array:
        added = floats(f"{name}.up") @ floats(f"{name}.down") if f"{name}.up" in adapters else 0
        return floats(f"{name}.weight") + added

    def norm(to: str, name: str) -> dict[str, Array]:
        return {f"{to}.scale": floats(f"{name}.weight"), f"{to}.shift": floats(f"{name}.bias")}

    outside = {"marks": floats("marks"), **norm("embeddings", "embeddings.LayerNorm")}
    for to, name in (("pooler", "pooler.dense"), ("head", "head")):
        outside |= {f"{to}.weight": floats(f"{name}.weight").T.copy(), f"{to}.bias": floats(f"{name}.bias")}
    yield _in_float32(outside)
    positions = floats("encoder.rel_embeddings.weight")
    positions = (positions - positions.mean(1, keepdims=True)) / np.sqrt(
        positions.var(1, keepdims=True) + EPSILON
    )
    positions = positions * floats("encoder.LayerNorm.weight") + floats("encoder.LayerNorm.bias")
    # Attention divides each product with a query by this, so the queries are divided beforehand.
    factors = ((3 * WIDTH / HEADS) ** -0.5, 1, 1)
    for n in range(LAYERS):
        names = [f"encoder.layer.{n}.{part}" for part in ADAPTED]
        weights = [merged(name) * factor for name, factor in zip(names, factors, strict=False)]
        biases = [floats(f"{name}.bias") * factor for name, factor in zip(names, factors, strict=False)]
        layer = _quantized("qkv", np.concatenate(weights), np.concatenate(biases))
        for to, name in zip(("attended", "wide", "narrow"), names[3:], strict=True):
            layer |= _quantized(to, merged(name), floats(f"{name}.bias"))
        for to, name, factor in zip(("position_queries", "position_keys"), names, factors, strict=False):
            table = (positions @ floats(f"{name}.weight").T + floats(f"{name}.bias")) * factor
            layer[to] = table.reshape(-1, HEADS, WIDTH // HEADS).transpose(1, 0, 2).copy()
        layer |= norm("first_norm", f"encoder.layer.{n}.attention.output.LayerNorm")
        layer |= norm("second_norm", f"encoder.layer.{n}.output.LayerNorm")
        yield _in_float32({f"{n}.{name}": weight for name, weight in layer.items()})


def _in_float32(weights: dict[str, Array]) -> dict[str, Array]:
    return {
        name: each if each.dtype == np.int8 else each.astype(np.float32) for name, each in weights.items()
    }


def _quantized(name: str, weight: Array, bias: Array) -> dict[str, Array]:
    """Eight bits a weight, with a step size for each output."""
    steps = np.abs(weight).max(1) / 127
    rounded = np.rint(weight / steps[:, None]).astype(np.int8)
    return {f"{name}.weight": rounded.T.copy(), f"{name}.steps": steps, f"{name}.bias": bias}


def position_bucket(distances: Array) -> Array:
    """The row of DeBERTa's position table for each distance: exact when near, logarithmic when far."""
    near, size = BUCKETS // 2, np.maximum(np.abs(distances), 1)
    far = near + np.ceil(np.log(size / near) / np.log((MAX_DISTANCE - 1) / near) * (near - 1))
    signed = np.where(size <= near, distances, far * np.sign(distances)).astype(np.int64)
    return np.clip(signed + BUCKETS, 0, 2 * BUCKETS - 1)
