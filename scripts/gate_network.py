"""DeBERTa-v3 with low-rank adapters, in PyTorch, for fitting. A batch has no padding."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from truemark.gate.preparing import ADAPTED, EPSILON, FROZEN_LAYERS, HEADS, WIDTH, position_bucket
from truemark.gate.tokens import MARKS, OUTPUTS, TOKEN_WRONG, WINDOW_WRONG, Tokens

RANK = 16
SCALE = 2.0


class Network:
    """`adapters` are all that is fitted. The lowest layers have none, which spares their backward pass."""

    def __init__(self, base_file: Path, layers: int, precision: torch.dtype = torch.float32) -> None:
        """`precision` is that of the products with the base weights, which are most of the work."""
        self.layers, self.precision = layers, precision
        self.base = {
            name.removeprefix("deberta."): each.float() for name, each in load_file(base_file).items()
        }
        entailed, neutral, contradicted = self.base["classifier.weight"]
        head = torch.zeros(len(OUTPUTS), 2 * WIDTH)
        head[[TOKEN_WRONG, WINDOW_WRONG], :WIDTH] = ((neutral + contradicted) / 2 - entailed) / 2
        self.adapters = {
            "head.weight": head,
            "head.bias": torch.zeros(len(OUTPUTS)),
            "marks": torch.zeros(len(MARKS), WIDTH),
        }
        for name in (f"encoder.layer.{n}.{part}" for n in range(FROZEN_LAYERS, layers) for part in ADAPTED):
            rows, columns = self.base[f"{name}.weight"].shape
            self.adapters[f"{name}.down"] = torch.randn(RANK, columns) / (3 * columns) ** 0.5
            self.adapters[f"{name}.up"] = torch.zeros(rows, RANK)
        self._products = {
            name: each.to(precision)
            for name, each in self.base.items()
            if name.startswith(("encoder.layer.", "pooler."))
        }
        positions = self._norm(self.base["encoder.rel_embeddings.weight"], "encoder.LayerNorm")
        self._position_tables = [
            [
                _by_head(self._linear(positions, f"encoder.layer.{n}.attention.self.{kind}_proj"))
                for kind in ("query", "key")
            ]
            for n in range(layers)
        ]
        for adapter in self.adapters.values():
            adapter.requires_grad_()

    def __call__(self, windows: list[Tokens]) -> list[Tensor]:
        """The outputs of each window, a row for each place in its `read_at`."""
        lengths = [len(window.ids) for window in windows]
        ids = torch.tensor([each for window in windows for each in window.ids])
        marks = torch.tensor([each for window in windows for each in window.marks])
        read_at = [sum(lengths[:n]) + at for n, window in enumerate(windows) for at in window.read_at]
        places = torch.arange(max(lengths))
        buckets = torch.from_numpy(position_bucket((places[:, None] - places).numpy()))
        x = self._norm(self.base["embeddings.word_embeddings.weight"][ids], "embeddings.LayerNorm")
        for n in range(self.layers):
            if n == FROZEN_LAYERS:
                x = x + self.adapters["marks"][marks]
            read = self._attend(n, x, lengths, buckets)
            if n == self.layers - 1:
                x, read = x[read_at], read[read_at]
            x = self._transform(f"encoder.layer.{n}", x, read)
        pooled = functional.gelu(self._linear(x, "pooler.dense"))
        head = self.adapters["head.weight"], self.adapters["head.bias"]
        outputs = functional.linear(torch.cat([pooled, x], 1), *head)
        return list(outputs.split([len(window.read_at) for window in windows]))

    def merged_form(self) -> dict[str, Tensor]:
        """The adapters as they are shipped: `up @ down` is what is added to a weight."""
        return {
            name: (each.detach() * (SCALE if name.endswith(".up") else 1)).half()
            for name, each in self.adapters.items()
        }

    def load(self, file: Path) -> None:
        """Take the adapters from a file that `merged_form` was saved to."""
        saved = load_file(file)
        for name, adapter in self.adapters.items():
            adapter.data = saved[name].float() / (SCALE if name.endswith(".up") else 1)

    def _attend(self, n: int, x: Tensor, lengths: list[int], buckets: Tensor) -> Tensor:
        parts = (
            _by_head(self._linear(x, f"encoder.layer.{n}.attention.self.{kind}_proj")).split(lengths, 1)
            for kind in ("query", "key", "value")
        )
        position_queries, position_keys = self._position_tables[n]
        scale = (3 * WIDTH / HEADS) ** -0.5
        read = []
        for length, q, k, v in zip(lengths, *parts, strict=True):
            own = buckets[:length, :length]
            bias = _by_position(q, position_keys, own) + _by_position(k, position_queries, own.T).mT
            weights = torch.baddbmm(bias, q, k.mT, beta=scale, alpha=scale).softmax(-1)
            read.append((weights @ v).transpose(0, 1).flatten(1))
        return torch.cat(read)

    def _transform(self, name: str, x: Tensor, read: Tensor) -> Tensor:
        x = x + self._linear(read, f"{name}.attention.output.dense")
        x = self._norm(x, f"{name}.attention.output.LayerNorm")
        wide = functional.gelu(self._linear(x, f"{name}.intermediate.dense"))
        return self._norm(x + self._linear(wide, f"{name}.output.dense"), f"{name}.output.LayerNorm")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        x = x.to(self.precision)
        y = functional.linear(x, self._products[f"{name}.weight"], self._products[f"{name}.bias"])
        if f"{name}.up" in self.adapters:
            down, up = (self.adapters[f"{name}.{part}"].to(self.precision) for part in ("down", "up"))
            y.addmm_(x @ down.T, up.T, alpha=SCALE)
        return y.float()

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(
            x, (WIDTH,), self.base[f"{name}.weight"], self.base[f"{name}.bias"], EPSILON
        )


def _by_head(x: Tensor) -> Tensor:
    return x.view(len(x), HEADS, -1).transpose(0, 1)


def _by_position(x: Tensor, table: Tensor, buckets: Tensor) -> Tensor:
    """Row `i` of `x` times the table's row for `buckets[i, j]`. Only the rows in use are multiplied."""
    low, high = int(buckets.min()), int(buckets.max())
    return (x @ table[:, low : high + 1].mT).gather(2, (buckets - low).expand(HEADS, -1, -1))
