"""The gate's two NLI models: fetch one's base weights, have them prepared once, and cache the result."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from huggingface_hub import constants as hub_settings

from truemark.errors import NotMeasured
from truemark.gate import preparing
from truemark.gate.preparing import DATA, GRAPH, TOKENIZER

RETRY_SECONDS = 300  # a failed download can take many seconds, which not every verdict should wait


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
    preparing.prepare(model.name, model.adapters, *files, unfinished)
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
    """Of all that goes into a prepared model, the code that prepares it included."""
    ours = map(_sha256, (model.adapters, DATA / GRAPH, Path(preparing.__file__)))
    parts = (model.weights.sha256, model.tokenizer.sha256, *ours)
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
