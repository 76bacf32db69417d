"""Each Python peer's way of merging repeated nodes and weights, and nothing else: peers.py PEER IN OUT.

The peer `onnx-ir edit` does the work of edit.cpp instead.
"""

import sys
from pathlib import Path


def main(peer: str, source: str, target: str) -> None:
    # Each imports only its own package, since that is part of its time.
    if peer.startswith("onnx-ir"):
        import onnx_ir

        model = onnx_ir.load(source)
        is_external = any(
            isinstance(value.const_value, onnx_ir.ExternalTensor) for value in model.graph.initializers.values()
        )
        if peer == "onnx-ir edit":
            for node in model.graph.all_nodes():
                if node.op_type in ("Tanh", "Relu"):
                    node.op_type = "Sigmoid" if node.op_type == "Tanh" else "Elu"
        else:
            from onnx_ir.passes import common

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
