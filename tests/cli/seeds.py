"""Write the seeds of each fuzzer into FOLDER/TARGET: seeds.py FOLDER"""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import BUILD, IO, ROOT, model, save
from onnx import TensorProto, helper
from safetensors.numpy import save as safetensors_bytes
from test_dedup_rules import RULES, sample
from test_gguf import BLOCKS, random_blocks, write

TARGETS = ["onnx", "safetensors", "gguf", "loops", "saved"]


def onnx_seeds(folder):
    seeds = [model(text) for text, _, _ in RULES.values()]
    for data_type in TensorProto.DataType.values()[1:]:
        values = sample(data_type, 0)
        seeds.append(model(IO + "{y=Add(raw,typed)}", raw=values))
        seeds[-1].graph.initializer.append(helper.make_tensor("typed", data_type, values.shape, values.tolist()))
    rich = model(
        "g (seq(map(int64, float[n])) x) => (float y) <float[4] b, float s={1}, float t={1}> {a=Relu(x) b=Relu(x) y=Add(a,b)}"
    )
    rich.graph.quantization_annotation.add(tensor_name="y").quant_parameter_tensor_names.add(
        key="SCALE_TENSOR", value="t"
    )
    rich.graph.node[2].device_configurations.add(configuration_id="c").sharding_spec.add(tensor_name="b")
    rich.graph.sparse_initializer.append(helper.make_sparse_tensor(*seeds[-1].graph.initializer, [9]))
    rich.training_info.add(algorithm=seeds[0].graph).update_binding.add(key="s", value="y")
    external = save(
        model(IO + "{y=Sum(p,q,r)}", p=np.ones(4, np.float32), q=np.ones(4, np.float32), r=np.ones(16, bool)),
        folder / "external",
        data="w.bin",
    )
    return [seed.SerializeToString() for seed in [*seeds, rich]] + [external.read_bytes()]


def tokens(writer):
    writer.add_token_list(["a", "bc"])
    writer.add_context_length(8)
    writer.add_custom_alignment(8)


def write_seeds(root):
    folders = {target: Path(root, target) for target in TARGETS}
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    every_node = re.search(r"loops\((.*)\)loops", (ROOT / "tests/loops/every_node.hpp").read_text(), re.DOTALL)[1]
    seeds = {
        "onnx": onnx_seeds(folders["onnx"]),
        "safetensors": [
            safetensors_bytes({"a": np.uint8([1, 2])}),
            safetensors_bytes({"a": np.float16([[1, 2]]), "b": np.array([True, False]), "c": np.zeros(0)}, {"k": "v"}),
            json.dumps({"weight_map": {"a": "s.safetensors"}}).encode(),
            b"\\" + b"a" * 64 + b"  x\\n\\x1b\r\n",
        ],
        "gguf": [
            Path(
                write(folders["gguf"] / "seed0", {"w": (random_blocks(kind, 1), kind), "b": np.float16([1])}, tokens)
            ).read_bytes()
            for kind in BLOCKS
        ],
        "loops": [
            every_node.encode(),
            b"kernel k(n: i64) { eval ($1 = n + 1) * $1; }",
            *(path.read_bytes() for path in ROOT.glob("examples/kernels/*")),
        ],
    }
    for target, contents in seeds.items():
        for index, content in enumerate(contents):
            (folders[target] / f"seed{index}").write_bytes(content)
    subprocess.run([BUILD / "bin/saved_seeds"], cwd=folders["saved"], check=True)


if __name__ == "__main__":
    write_seeds(sys.argv[1])
