"""Run a Hugging Face entailment model over pairs of texts. Only this module of the gate touches PyTorch."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from truemark.errors import InputError

MOST_TOKENS = 512
# Padding every pair to its own step keeps its result from depending on the pairs that it is batched with.
LENGTH_STEP = 16
# On a CPU, a batch that outgrows the cache is slower than one pair at a time.
TOKENS_PER_BATCH = {"cpu": 640, "accelerator": 16_384}
# Models that read many languages have about 250,000 tokens, and English ones at most half of that.
MULTILINGUAL_VOCABULARY = 200_000


class Pair(NamedTuple):
    premise: str
    claim: str


class Inference(NamedTuple):
    """The model's chances that the premise implies the claim, and that it rules the claim out."""

    entailment: float
    contradiction: float


class NliModel:
    """A model by its name on the hub, or its folder. It runs on a GPU if there is one."""

    def __init__(self, name: str) -> None:
        self._tokenizer, model = _load(name)
        labels = [str(label).lower() for _, label in sorted(model.config.id2label.items())]
        self._entails = [label.startswith(("entail", "support")) for label in labels]
        self._contradicts = [label.startswith(("contradict", "refut")) for label in labels]
        if not any(self._entails):
            raise InputError(f"{name} is not an NLI model: none of its labels {labels} is 'entailment'.")
        self.network = model.to(*_device_and_precision()).eval()
        self.is_multilingual = len(self._tokenizer) > MULTILINGUAL_VOCABULARY
        self._lock = threading.Lock()  # a tokenizer cannot be shared by threads

    def infer(self, pairs: Sequence[Pair]) -> list[Inference]:
        """In the order of the pairs. Equal pairs are run once."""
        found: dict[Pair, Inference] = {}
        with self._lock:
            for batch, length in self._batches(list(dict.fromkeys(pairs))):
                found.update(zip(batch, self._run(batch, length), strict=True))
        return [found[pair] for pair in pairs]

    def _batches(self, pairs: list[Pair]) -> Iterator[tuple[list[Pair], int]]:
        most = min(MOST_TOKENS, self._tokenizer.model_max_length)
        by_length = defaultdict(list)
        for pair in pairs:
            tokens = len(self._tokenizer(*pair, truncation=True, max_length=most)["input_ids"])
            by_length[min(tokens + -tokens % LENGTH_STEP, most)].append(pair)
        budget = TOKENS_PER_BATCH["cpu" if self.network.device.type == "cpu" else "accelerator"]
        for length, alike in by_length.items():
            size = budget // length
            yield from ((alike[start : start + size], length) for start in range(0, len(alike), size))

    def _run(self, batch: list[Pair], length: int) -> list[Inference]:
        import torch

        premises, claims = map(list, zip(*batch, strict=True))
        tokens = self._tokenizer(
            premises, claims, truncation=True, padding="max_length", max_length=length, return_tensors="pt"
        )
        with torch.inference_mode():
            chances = self.network(**tokens.to(self.network.device)).logits.float().softmax(-1).cpu()
        return [
            Inference(float(row[self._entails].sum()), float(row[self._contradicts].sum())) for row in chances
        ]


@cache
def nli_model(name: str) -> NliModel:
    """A process loads each model once."""
    return NliModel(name)


def _load(name: str) -> tuple[Any, Any]:
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError("A local NLI model needs truemark's `local` extra; install it.")
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name, trust_remote_code=False)
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False), model
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The NLI model '{name}' cannot be loaded. Give its Hugging Face name or its folder. {cause}"
        ) from None


def _device_and_precision() -> tuple[Any, Any]:
    """A CPU that has bfloat16 instructions is three times as fast with them, and slower without."""
    import torch

    if device := torch.accelerator.current_accelerator(check_available=True):
        return device, torch.float32
    has = torch.cpu.get_capabilities()
    return "cpu", torch.bfloat16 if has.get("avx512_bf16") or has.get("amx_bf16") else torch.float32
