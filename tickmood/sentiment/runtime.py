"""The network on a CPU, in ONNX Runtime: a model's graph, filled with its weights."""

from collections.abc import Callable, Mapping

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tickmood.core.errors import TickmoodError
from tickmood.sentiment.folder import Floats, Model, Shape
from tickmood.sentiment.tokens import Ints

# Where each of ONNX's gates lies in torch's weights.
_GATES = {"rnn": [0], "gru": [1, 0, 2], "lstm": [0, 3, 1, 2]}


def onnx_logits(model: Model) -> Callable[[Ints], Floats]:
    """A function from ids (steps by texts) to logits, which several threads may call at once."""
    # LayerNorm sees one token at a time, so it is applied to the table once.
    table = model.weights["embedding.weight"].astype(np.float32)
    table -= table.mean(1, keepdims=True)
    table /= np.sqrt(table.var(1, keepdims=True) + 1e-5)
    table *= model.weights["norm.weight"].astype(np.float32)
    table += model.weights["norm.bias"].astype(np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # whole batches on separate threads scale better
    options.enable_mem_pattern = False  # it keeps a plan for every input shape that it meets
    constants = graph_constants(model.manifest.shape, model.weights)
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in constants.values()]
    options.add_external_initializers(list(constants), values)  # copied by the session
    try:
        session = onnxruntime.InferenceSession(model.graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise TickmoodError(
            f"The graph of {model.name} does not load ({error}); copy or train it again."
        ) from None

    def logits(ids: Ints) -> Floats:
        result: Floats = session.run(["logits"], {"input0": table.take(ids, 0)})[0]
        return result

    return logits


def graph_constants(shape: Shape, weights: Mapping[str, NDArray[np.float16]]) -> dict[str, Floats]:
    """torch's weights, under the names and in the layouts of the graph."""
    order, sides = _GATES[shape.cell], [""] if shape.classic else ["", "_reverse"]

    def stacked(name: str) -> NDArray[np.float16]:
        gates = (np.split(weights[f"recurrent.{name}{side}"], len(order)) for side in sides)
        return np.stack([np.concatenate([split[i] for i in order]) for split in gates])

    constants = {"head": weights["head.weight"], "bias": weights["head.bias"]}
    for n in range(shape.layers):
        constants[f"w{n}"] = stacked(f"weight_ih_l{n}")
        constants[f"r{n}"] = stacked(f"weight_hh_l{n}")
        constants[f"b{n}"] = np.hstack([stacked(f"bias_ih_l{n}"), stacked(f"bias_hh_l{n}")])
    if not shape.classic:
        constants["attention"] = weights["attention.weight"].T
    return {name: np.ascontiguousarray(array, np.float32) for name, array in constants.items()}
