"""Write the ONNX graph that runs the gate's models. It holds no weights. Needs the `fit` extra.

    python scripts/build_gate_graph.py

Run it after a change to the network, or to the names, shapes or order of `preparing.graph_weights`.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from truemark.gate import preparing, weights
from truemark.gate.preparing import EPSILON, FROZEN_LAYERS, HEADS, LAYERS, WIDTH
from truemark.gate.tokens import OUTPUTS
from truemark.gate.weights import ENGLISH

FUSED = {"MatMulIntegerToFloat", "SkipLayerNormalization", "BiasGelu", "FusedMatMul"}  # ONNX Runtime's own


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, TensorProto] = {}

    def add(self, operator: str, *inputs: object, results: int = 1, **attributes: object):
        """Add a node and give the name of its output. An input that is no name becomes a constant."""
        names = [f"{operator}{len(self.nodes)}.{n}" for n in range(results)]
        named = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        domain = "com.microsoft" if operator in FUSED else None
        self.nodes.append(helper.make_node(operator, named, names, domain=domain, **attributes))
        return names if results > 1 else names[0]

    def _constant(self, value: np.ndarray) -> str:
        name = f"{value.dtype}{value.tolist()}"
        self.constants[name] = numpy_helper.from_array(value, name)
        return name


class Encoder(Graph):
    def __init__(self) -> None:
        super().__init__()
        add = self.add
        self.length = add("Shape", "marked")
        last = add("Sub", self.length, [1])
        width = add("Add", self.length, last)
        self.skew_span = last, add("Add", last, add("Mul", self.length, width))
        self.skew_shape = add("Concat", [HEADS], self.length, width, axis=0)
        x = add("LayerNormalization", "embedded", "embeddings.scale", "embeddings.shift", epsilon=EPSILON)
        for n in range(LAYERS):
            if n == FROZEN_LAYERS:
                x = add("Add", x, add("Gather", "marks", "marked"))
            read = self.attention(n, x)
            if n == LAYERS - 1:  # the other tokens' outputs are never used
                x, read = add("Gather", x, "read_at"), add("Gather", read, "read_at")
            x = self.add_and_norm(x, read, f"{n}.attended", f"{n}.first_norm")
            wide = add("BiasGelu", self.product(x, f"{n}.wide"), f"{n}.wide.bias")
            x = self.add_and_norm(x, wide, f"{n}.narrow", f"{n}.second_norm")
        pooled = add("BiasGelu", add("MatMul", x, "pooler.weight"), "pooler.bias")
        self.output = add("Gemm", add("Concat", pooled, x, axis=1), "head.weight", "head.bias")

    def product(self, x: str, name: str) -> str:
        """`x` times a weight, in eight bits. Each token has its own step, since a few have huge values."""
        add = self.add
        largest = add("ReduceMax", add("Abs", x), [1])
        step, zero = np.float32(1 / 127), np.uint8(128)
        rounded = add("QuantizeLinear", add("Div", x, largest), step, zero)
        product = add("MatMulIntegerToFloat", rounded, f"{name}.weight", step, f"{name}.steps", zero)
        return add("Mul", product, largest)

    def add_and_norm(self, x: str, inner: str, name: str, norm: str) -> str:
        parts = f"{norm}.scale", f"{norm}.shift", f"{name}.bias"
        return self.add("SkipLayerNormalization", self.product(inner, name), x, *parts, epsilon=EPSILON)

    def attention(self, n: int, x: str) -> str:
        add = self.add
        all_heads = add("Add", self.product(x, f"{n}.qkv"), f"{n}.qkv.bias")
        by_head = add("Transpose", add("Reshape", all_heads, [0, 3 * HEADS, -1]), perm=[1, 0, 2])
        q, k, v = add("Split", by_head, results=3, num_outputs=3)
        scores = add(
            "Add", add("FusedMatMul", q, k, transB=1), self.by_distance(q, f"{n}.position_keys", "falling")
        )
        from_keys = add("Transpose", self.by_distance(k, f"{n}.position_queries", "rising"), perm=[0, 2, 1])
        read = add("MatMul", add("Softmax", add("Add", scores, from_keys)), v)
        return add("Reshape", add("Transpose", read, perm=[1, 0, 2]), [0, -1])

    def by_distance(self, x: str, table: str, buckets: str) -> str:
        """At `[i, j]`, token `i` times the table's row for the distance between `i` and `j`.

        Each token is multiplied with every distance. Reading the result with rows one shorter shifts each row
        by one place, which lines the distances up with the tokens far quicker than a gather would.
        """
        add = self.add
        every = add("FusedMatMul", x, add("Gather", table, buckets, axis=1), transB=1)
        flat = add("Slice", add("Reshape", every, [HEADS, -1]), *self.skew_span, [1])
        return add("Slice", add("Reshape", flat, self.skew_shape), [0], self.length, [2])


def named_weights() -> list[TensorProto]:
    base = {
        name.removeprefix("deberta."): each
        for name, each in load_file(weights.base_files(ENGLISH)[0]).items()
    }
    tensors, offset = [], 0
    for part in preparing.graph_weights(base, load_file(ENGLISH.adapters)):
        for name, weight in part.items():
            kind = helper.np_dtype_to_tensor_dtype(weight.dtype)
            tensor = TensorProto(
                name=name, dims=weight.shape, data_type=kind, data_location=TensorProto.EXTERNAL
            )
            for key, value in {
                "location": preparing.WEIGHTS,
                "offset": offset,
                "length": weight.nbytes,
            }.items():
                tensor.external_data.add(key=key, value=str(value))
            tensors.append(tensor)
            offset += weight.nbytes + -weight.nbytes % preparing.ALIGNMENT
    return tensors


def main() -> None:
    encoder, info = Encoder(), helper.make_tensor_value_info
    lengths = {"marked": "tokens", "read_at": "read", "rising": "distances", "falling": "distances"}
    inputs = [info("embedded", TensorProto.FLOAT, ["tokens", WIDTH])]
    inputs += [info(name, TensorProto.INT64, [length]) for name, length in lengths.items()]
    outputs = [info(encoder.output, TensorProto.FLOAT, ["read", len(OUTPUTS)])]
    graph = helper.make_graph(
        encoder.nodes, "nli", inputs, outputs, [*encoder.constants.values(), *named_weights()]
    )
    versions = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=versions, ir_version=8)
    (preparing.DATA / preparing.GRAPH).write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
