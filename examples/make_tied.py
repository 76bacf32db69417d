#!/usr/bin/env python3
"""Write a tiny language model with the waste of a real export: its embedding is stored twice, each layer has its
own copy of the same constants, and each recomputes the attention mask."""

import sys

import numpy as np
import onnx
from onnx import numpy_helper, parser

VOCABULARY, WIDTH, LAYERS = 1000, 64, 2


def layer(n: int) -> str:
    return f"""
        mask_float{n} = Cast<to=1>(mask)
        one{n} = Constant<value_float=1.0>()
        hidden{n} = Sub(one{n}, mask_float{n})
        normed{n} = LayerNormalization(x{n}, scale{n})
        query{n} = MatMul(normed{n}, weight{n})
        key{n} = Transpose(normed{n})
        scores{n} = MatMul(query{n}, key{n})
        masked{n} = Sub(scores{n}, hidden{n})
        attention{n} = Softmax(masked{n})
        mixed{n} = MatMul(attention{n}, normed{n})
        x{n + 1} = Add(x{n}, mixed{n})"""


def main(path: str) -> None:
    model = parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 18]>
        tied (int64[tokens] ids, int64[tokens] mask) => (float[tokens, {VOCABULARY}] logits) {{
            x0 = Gather(embedding, ids)
            {"".join(map(layer, range(LAYERS)))}
            logits = Gemm<transB=1>(x{LAYERS}, lm_head)
        }}""")
    random = np.random.default_rng(0)
    embedding = random.standard_normal((VOCABULARY, WIDTH), np.float32)
    weights = {"embedding": embedding, "lm_head": embedding}
    for n in range(LAYERS):
        weights |= {
            f"scale{n}": np.ones(WIDTH, np.float32),
            f"weight{n}": random.standard_normal((WIDTH, WIDTH), np.float32),
        }
    model.graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in weights.items())
    onnx.save(model, path)


if __name__ == "__main__":
    main(sys.argv[1])
