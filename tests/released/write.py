"""Pin what the build in CONGRU_BUILD stores, as a new release's folder: write.py FOLDER"""

import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from harness import BUILD, IO, function, model, run, save
from safetensors.numpy import save_file
from test_gguf import Type, random_blocks
from test_gguf import write as write_gguf

FORMS = {"full": [], "structure": ["--structure"], "weights": ["--weights"]}
WEIGHTS = {"w": np.float32([[1, 2], [3, 4]]), "v": np.float32([[5, 6], [7, 8]]), "shape": np.int64([2, 2])}


def ordinary_models():
    graph = """g (float[4] x, bool c) => (float[n] y) {
        a=Reshape(x,shape) b=Add(a,w) d,e=Split<num_outputs=2>(b) f=RandomNormalLike(e) h=l.F<p=0.5>(f)
        i=l.Custom<scales=[1.0,2.0],names=["a"],axes=[1]>(h,d,v)
        y=If(c)<then_branch=t()=>(float[n] o){o=Neg(i)}, else_branch=e()=>(float[n] p){p=Mul(i,x)}>}"""
    save(model(graph + function("F<p>(x)=>(y){y=Elu<alpha:float=@p>(x)}"), **WEIGHTS), "graph.onnx")
    save(model(IO + "{a=Reshape(x,shape) b=MatMul(a,w) y=Sub(b,v)}", **WEIGHTS), "external.onnx", data="external.data")
    save_file(WEIGHTS, "weights.safetensors", {"format": "np"})
    blocks = {"w": WEIGHTS["w"], "q": (random_blocks(Type.Q4_0, rows=1), Type.Q4_0)}
    write_gguf("weights.gguf", blocks, lambda writer: writer.add_block_count(1))


def odd_models():
    """Each has something that the rules for digests have to settle."""
    Path("odd").mkdir()
    save(model(IO + '<float c={0}> {y=Clip(x,c,"")}'), "odd/omitted.onnx")
    branches = "<then_branch=t()=>(float[4] o){o=Neg(a)}, else_branch=e()=>(float[4] p){p=Abs(x)}>"
    save(model("g (float[4] x, bool c) => (float[4] y) {a=Relu(x) y=If(c)" + branches + "}"), "odd/outside.onnx")
    twins = "g (float[4] x) => (float[4] y, float[4] z) {r=l.U(x) s=l.U(x) y=Add(%s) z=Relu(r)}"
    for order in ("r,s", "s,r"):
        save(model(twins % order), f"odd/tie_{order[0]}.onnx")
    norm = "<float[1] a={1}, float[1] b={1}> {y,m,v=BatchNormalization<training_mode=1>(x,a,a,b,b)}"
    save(model(IO + norm), "odd/statistics.onnx")

    proto = model(IO + "{y=Relu(x)}")
    proto.opset_import.add(domain="", version=20)
    save(proto, "odd/imports.onnx")
    proto = model(IO + "{y=Relu(x)}")
    proto.graph.input[0].type.MergeFromString(b"\x78\x01")
    save(proto, "odd/type.onnx")
    proto = model(IO + '{a=Sin(x) y=ai.onnx.preview.training.Gradient<xs=["x"],y="a">(x)}')
    save(proto, "odd/gradient.onnx")
    proto = model(IO + "<float p={1}> {y=Mul(x,p)}")
    training = proto.training_info.add(algorithm=onnx.parser.parse_graph("step () => (float next) {next=Neg(p)}"))
    training.update_binding.add(key="p", value="next")
    save(proto, "odd/training.onnx")
    save(model(IO + '{y=com.microsoft.EPContext<embed_mode=0,ep_cache_context="context.bin">(x)}'), "odd/context.onnx")
    Path("odd/context.bin").write_bytes(b"compiled")

    typed = model(IO + "{o=Optional() p=l.Typed(o) y=l.Named(p)}")
    for node in typed.graph.node[:2]:
        node.attribute.append(onnx.helper.make_attribute("type", onnx.helper.make_tensor_type_proto(1, [1])))
    save(typed, "odd/typed.onnx")
    del typed.graph.node[1].attribute[:]
    save(typed, "odd/optional.onnx")
    save(model(IO + "{c=Constant<value=float{3}>() y=Mul(x,c) c=Constant<value=float{2}>()}"), "odd/twice.onnx")
    save(model(IO + "{y=l.Search<body=b(float[4] ids)=>(float[4] logits){logits=Neg(ids)}>(x)}"), "odd/foreign.onnx")

    # An attribute whose tensor comes in two parts.
    attribute = b"\x0a\x05value\xa0\x01\x04\x2a\x02\x10\x01\x2a\x06\x4a\x04" + struct.pack("<f", 2)
    node = b"\x12\x01k\x22\x08Constant\x2a" + bytes([len(attribute)]) + attribute
    parts = b"\x3a" + bytes([len(node) + 2, 0x0A, len(node)]) + node
    Path("odd/parts.onnx").write_bytes(parts + model(IO + "{y=Mul(x,k)}").SerializeToString())


def main(folder):
    os.chdir(folder)
    ordinary_models()
    odd_models()
    subprocess.run([BUILD / "bin/write_samples", "."], check=True)
    models = sorted(path for suffix in ("onnx", "safetensors", "gguf") for path in Path().rglob(f"*.{suffix}"))
    for name, form in FORMS.items():
        kernels = [] if name == "weights" else ["kernel.loops"]
        Path(f"{name}.txt").write_text(run("hash", *form, *models, *kernels).stdout)


if __name__ == "__main__":
    main(sys.argv[1])
