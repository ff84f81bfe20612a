"""The network as an ONNX graph without its weights.

It is saved with the model because importing onnx takes longer than all the rest of a `score`.
"""

from collections.abc import Mapping

import onnx

from tickmood.sentiment.folder import Floats, Shape

_ALL_STEPS = "pooled = Flatten (by_text)"
_MAX_AND_ATTENTION = """
    peaks = ReduceMax <axes = [1], keepdims = 0> (by_text)
    relevance = MatMul (by_text, attention)
    relevance_row = Transpose <perm = [0, 2, 1]> (relevance)
    shares = Softmax (relevance_row)
    attended_row = MatMul (shares, by_text)
    attended = Flatten (attended_row)
    pooled = Concat <axis = 1> (peaks, attended)
"""


def onnx_graph(shape: Shape, constants: Mapping[str, Floats]) -> bytes:
    direction = "forward" if shape.classic else "bidirectional"
    cell = f'{shape.cell.upper()} <hidden_size = {shape.width}, direction = "{direction}"'
    cell += ", linear_before_reset = 1>" if shape.cell == "gru" else ">"
    # A layer gives steps, directions, texts, units. The next wants steps first; pooling, texts.
    outputs = [(f"input{n}", [0, 2, 1, 3]) for n in range(1, shape.layers)]
    layers = "".join(
        f"""
        sides{n} = {cell} (input{n}, w{n}, r{n}, b{n})
        paired{n} = Transpose <perm = {order}> (sides{n})
        {output} = Reshape (paired{n}, join)
        """
        for n, (output, order) in enumerate([*outputs, ("by_text", [2, 0, 1, 3])])
    )
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        network (float[steps, texts, {shape.dimensions}] input0) => (float[texts, 6] logits) {{
            join = Constant <value_ints = [0, 0, -1]> ()
            {layers}
            {_ALL_STEPS if shape.classic else _MAX_AND_ATTENTION}
            logits = Gemm <transB = 1> (pooled, head, bias)
        }}
    """)
    for name, array in constants.items():
        tensor = model.graph.initializer.add(name=name, dims=array.shape)
        tensor.data_type, tensor.data_location = onnx.TensorProto.FLOAT, onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="given on loading")
    return bytes(model.SerializeToString())
