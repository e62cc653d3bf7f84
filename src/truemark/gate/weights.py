"""Get an NLI model ready to run: fetch its base weights, merge in our adapters, quantize, and cache.

The package holds only the adapters and a graph without weights. `scripts/build_gate_graph.py` makes the graph
from the names and the order of `graph_weights`.
"""

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from huggingface_hub import constants as hub_settings
from numpy.typing import NDArray

from truemark.errors import NotMeasured

Array = NDArray[Any]

DATA = Path(__file__).parent / "data"
GRAPH, WEIGHTS, EMBEDDINGS, TOKENIZER = "nli.onnx", "weights.bin", "embeddings.npy", "tokenizer.json"
ALIGNMENT = 4096  # ONNX Runtime maps a weight into memory only from the start of a page
RETRY_SECONDS = 300  # a failed download can take many seconds, which not every verdict should wait

# Both models have the shape of DeBERTa-v3-base, so one graph runs either.
LAYERS, WIDTH, HEADS, BUCKETS, MAX_DISTANCE = 12, 768, 12, 256, 512
EPSILON = 1e-7
FROZEN_LAYERS = 5  # these have no adapters; the tokens' marks are added after them
PROJECTIONS = tuple(f"attention.self.{kind}_proj" for kind in ("query", "key", "value"))
ADAPTED = (*PROJECTIONS, "attention.output.dense", "intermediate.dense", "output.dense")


@dataclass(frozen=True, slots=True)
class BaseFile:
    name: str
    size: int
    sha256: str

    def is_at(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size == self.size and _sha256(path) == self.sha256


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    repository: str
    revision: str
    weights: BaseFile
    tokenizer: BaseFile

    @property
    def adapters(self) -> Path:
        return DATA / f"{self.name}.safetensors"


ENGLISH = Model(
    "english",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    BaseFile(
        "model.safetensors", 368_877_646, "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707"
    ),
    BaseFile(TOKENIZER, 8_656_646, "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202"),
)
MULTILINGUAL = Model(
    "multilingual",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    BaseFile(
        "model.safetensors", 557_652_046, "7c8e29f1115986d032e92b0fbaa0bdef1062a46f658b08705f237c05014a8541"
    ),
    BaseFile(TOKENIZER, 16_316_151, "e23095eb61ba944c7be3a5d3e8ec19e37ce7ced0daa03550bde03e83c21b3f8a"),
)
MODELS = {model.name: model for model in (ENGLISH, MULTILINGUAL)}


class ModelMissing(NotMeasured):
    """The model cannot be had. The message says why, and how to get it."""

    def __init__(self, model: Model, cause: str) -> None:
        super().__init__(model, cause)
        self.model, self.cause = model, cause

    def __str__(self) -> str:
        return (
            f"The gate's {self.model.name} model is missing: {self.cause}. Run `truemark gate --download` "
            f"with a network, or set TRUEMARK_MODELS to a folder with the files of {self.model.repository}."
        )


_failed: dict[tuple[Path, Path | None], tuple[float, str]] = {}  # when to try again, and the cause


def prepared(model: Model, source: Path | bool = True) -> Path:
    """The folder that the model runs from. It appears whole or not at all, and one process makes it.

    `source` is the user's folder of base weights, or True for the hub.
    """
    place = Path(hub_settings.HF_ASSETS_CACHE) / "truemark" / f"{model.name}-{_version(model)}"
    if place.is_dir():
        return place
    from filelock import FileLock

    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(place.with_suffix(".lock")):
            if not place.is_dir():
                _prepare_unless_just_failed(model, source if isinstance(source, Path) else None, place)
    except OSError as error:
        raise ModelMissing(model, f"it cannot be prepared in {place.parent} ({error.strerror})") from None
    return place


def _prepare_unless_just_failed(model: Model, folder: Path | None, place: Path) -> None:
    retry_at, cause = _failed.get((place, folder), (0.0, ""))
    if time.monotonic() < retry_at:
        raise ModelMissing(model, cause)
    try:
        files = base_files(model, folder)
    except ModelMissing as error:
        _failed[place, folder] = time.monotonic() + RETRY_SECONDS, error.cause
        raise
    unfinished = place.with_suffix(".partial")
    _prepare(model, *files, unfinished)
    unfinished.rename(place)


def base_files(model: Model, folder: Path | None = None) -> tuple[Path, Path]:
    """The base weights and the tokenizer, from the user's folder if there is one and else from the hub."""
    return _base_file(model, model.weights, folder), _base_file(model, model.tokenizer, folder)


def _base_file(model: Model, file: BaseFile, folder: Path | None) -> Path:
    if folder:
        found = next(filter(file.is_at, folder.rglob(file.name)), None)
        if found is None:
            raise ModelMissing(model, f"{folder} holds no {file.name} with the SHA-256 {file.sha256}")
        return found
    import huggingface_hub as hub

    where: dict[str, Any] = {"repo_id": model.repository, "filename": file.name, "revision": model.revision}
    try:
        # With no network, a download would try again for half a minute. This asks once.
        if not hub.try_to_load_from_cache(**where):
            with suppress(hub.errors.HfHubHTTPError):
                hub.get_hf_file_metadata(hub.hf_hub_url(**where))
        path = Path(hub.hf_hub_download(**where))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        host = urlsplit(hub_settings.ENDPOINT).hostname
        raise ModelMissing(
            model, f"it could not be downloaded from {host} ({type(error).__name__})"
        ) from None
    if not file.is_at(path):
        raise ModelMissing(model, f"{path.resolve()} is damaged and must be deleted")
    return path


@cache
def _version(model: Model) -> str:
    """Of all that goes into a prepared model, this code included."""
    parts = map(_sha256, (model.adapters, DATA / GRAPH, Path(__file__)))
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _prepare(model: Model, weights_file: Path, tokenizer_file: Path, place: Path) -> None:
    from rich.console import Console
    from rich.progress import track
    from safetensors.numpy import load_file

    place.mkdir(exist_ok=True)
    base = {name.removeprefix("deberta."): each for name, each in load_file(weights_file).items()}
    parts = graph_weights(base, load_file(model.adapters))
    label = f"Preparing the gate's {model.name} model"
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
