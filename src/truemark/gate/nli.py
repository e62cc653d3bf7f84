"""Run the NLI models on ONNX Runtime. This module is slow to import, so the gate loads it on first use."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors import safe_open

from truemark.gate import preparing, tokens
from truemark.gate.parallel import usable_cores
from truemark.gate.tokens import Encoder, Tokens
from truemark.gate.weights import Model
from truemark.text.sentences import Span

_loading = threading.Lock()
_loaded: dict[Path, "NliModel"] = {}
_cores = threading.Semaphore(usable_cores())  # more passes at once would only take more memory


@dataclass(frozen=True, slots=True)
class Reading:
    """The model's log-odds for one window. The lists have an entry for each token, which is at `spans`."""

    window_wrong: float
    on_topic: float
    answerable: float
    spans: list[Span]
    wrong: list[float]
    declines: list[float]
    chats: list[float]

    @classmethod
    def from_outputs(cls, spans: list[Span], outputs: list[list[float]]) -> "Reading":
        whole, *each = outputs
        heads = (tokens.TOKEN_WRONG, tokens.TOKEN_DECLINES, tokens.TOKEN_CHATS)
        wrong, declines, chats = ([row[head] for row in each] for head in heads)
        figures = whole[tokens.WINDOW_WRONG], whole[tokens.ON_TOPIC], whole[tokens.ANSWERABLE]
        return cls(*figures, spans, wrong, declines, chats)


class NliModel:
    """Reads one window at a time on one thread, so a result never depends on what else is being read."""

    def __init__(self, place: Path, adapters: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # no two inputs have the same length
        self._session = onnxruntime.InferenceSession(
            place / preparing.GRAPH, options, ["CPUExecutionProvider"]
        )
        self._embeddings = np.load(place / preparing.EMBEDDINGS, mmap_mode="r")
        self.encoder = Encoder(place / preparing.TOKENIZER)
        with safe_open(adapters, "numpy") as file:
            self.calibration: list[float] = file.get_tensor("calibration").tolist()

    def run(self, encoded: Tokens) -> list[list[float]]:
        """A row of outputs for each place in `read_at`."""
        length = len(encoded.ids)
        distances = np.arange(2 * length) - (length - 1)
        inputs = {
            "embedded": self._embeddings[encoded.ids].astype(np.float32),
            "marked": np.array(encoded.marks, np.int64),
            "read_at": np.array(encoded.read_at, np.int64),
            "rising": preparing.position_bucket(distances),
            "falling": preparing.position_bucket(-distances),
        }
        with _cores:
            outputs: list[list[float]] = self._session.run(None, inputs)[0].tolist()
        return outputs


def load(model: Model, place: Path) -> NliModel:
    """The model that was prepared in this place. A process holds it once, for all of its gates."""
    with _loading:
        if place not in _loaded:
            _loaded[place] = NliModel(place, model.adapters)
        return _loaded[place]
