"""The network as an ONNX Runtime graph, built from a model's weights. It needs no torch."""

from collections.abc import Callable

import numpy as np
import onnx
import onnxruntime

from tickmood.sentiment.folder import Floats, Model
from tickmood.sentiment.tokens import Ints

# Where each of ONNX's gates lies in torch's weights.
_GATES = {"rnn": [0], "gru": [1, 0, 2], "lstm": [0, 3, 1, 2]}

_ALL_STEPS = """
    by_text = Transpose <perm = [1, 0, 2]> (states)
    pooled = Flatten (by_text)
"""
_MAX_AND_ATTENTION = """
    by_text = Transpose <perm = [1, 0, 2]> (states)
    peaks = ReduceMax <axes = [0], keepdims = 0> (states)
    relevance = MatMul (by_text, attention)
    relevance_row = Transpose <perm = [0, 2, 1]> (relevance)
    shares = Softmax (relevance_row)
    attended_row = MatMul (shares, by_text)
    attended = Flatten (attended_row)
    pooled = Concat <axis = 1> (peaks, attended)
"""


def onnx_logits(model: Model) -> Callable[[Ints], Floats]:
    """A function from ids (steps by texts) to logits, which several threads may call at once."""
    weights = {name: array.astype(np.float32) for name, array in model.weights.items()}
    # LayerNorm sees one token at a time, so it is applied to the table once.
    table = weights["embedding.weight"]
    table -= table.mean(1, keepdims=True)
    table *= weights["norm.weight"] / np.sqrt(table.var(1, keepdims=True) + 1e-5)
    table += weights["norm.bias"]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # whole batches on separate threads scale better
    options.enable_mem_pattern = False  # it keeps a plan for every input shape that it meets
    graph = _graph(model, weights).SerializeToString()
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def logits(ids: Ints) -> Floats:
        result: Floats = session.run(["logits"], {"input0": table.take(ids, 0)})[0]
        return result

    return logits


def _graph(model: Model, weights: dict[str, Floats]) -> onnx.ModelProto:
    shape = model.manifest.shape
    sides = [""] if shape.classic else ["", "_reverse"]

    def stacked(name: str) -> Floats:
        gates = (np.split(weights[f"recurrent.{name}{side}"], len(order)) for side in sides)
        return np.stack([np.concatenate([split[i] for i in order]) for split in gates])

    order = _GATES[shape.cell]
    direction = "forward" if shape.classic else "bidirectional"
    cell = f'{shape.cell.upper()} <hidden_size = {shape.width}, direction = "{direction}"'
    cell += ", linear_before_reset = 1>" if shape.cell == "gru" else ">"
    constants = {"head": weights["head.weight"], "bias": weights["head.bias"]}
    body = "join = Constant <value_ints = [0, 0, -1]> ()"
    for n in range(shape.layers):
        constants[f"w{n}"] = stacked(f"weight_ih_l{n}")
        constants[f"r{n}"] = stacked(f"weight_hh_l{n}")
        constants[f"b{n}"] = np.hstack([stacked(f"bias_ih_l{n}"), stacked(f"bias_hh_l{n}")])
        output = "states" if n + 1 == shape.layers else f"input{n + 1}"
        body += f"""
            sides{n} = {cell} (input{n}, w{n}, r{n}, b{n})
            paired{n} = Transpose <perm = [0, 2, 1, 3]> (sides{n})
            {output} = Reshape (paired{n}, join)
        """
    if not shape.classic:
        constants["attention"] = weights["attention.weight"].T
    graph = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        network (float[steps, texts, {shape.dimensions}] input0) => (float[texts, 6] logits) {{
            {body}
            {_ALL_STEPS if shape.classic else _MAX_AND_ATTENTION}
            logits = Gemm <transB = 1> (pooled, head, bias)
        }}
    """)
    graph.graph.initializer.extend(onnx.numpy_helper.from_array(a, n) for n, a in constants.items())
    return graph
