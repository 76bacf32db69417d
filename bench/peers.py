"""Each Python peer's way of merging repeated nodes and weights, and nothing else: peers.py PEER IN OUT."""

import sys
from pathlib import Path


def main(peer: str, source: str, target: str) -> None:
    # Each imports only its own package, since that is part of its time.
    if peer == "onnx-ir":
        import onnx_ir
        from onnx_ir.passes import common

        model = onnx_ir.load(source)
        is_external = any(
            isinstance(value.const_value, onnx_ir.ExternalTensor) for value in model.graph.initializers.values()
        )
        common.DeduplicateHashedInitializersPass()(model)
        common.CommonSubexpressionEliminationPass()(model)
        onnx_ir.save(model, target, external_data=f"{Path(target).name}.data" if is_external else None)
    elif peer == "onnxoptimizer":
        import onnx
        import onnxoptimizer

        passes = ["eliminate_duplicate_initializer", "eliminate_common_subexpression", "eliminate_deadend"]
        onnx.save(onnxoptimizer.optimize(onnx.load(source), passes), target)
    else:
        import onnxslim

        onnxslim.slim(source, target, no_shape_infer=True, skip_optimizations=["constant_folding", "graph_fusion"])


if __name__ == "__main__":
    main(*sys.argv[1:])
