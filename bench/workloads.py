"""Seeded models and programs for the benchmarks of the command. Each is written once, and then reused."""

import random
from collections.abc import Callable
from pathlib import Path

import gguf
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file


class Builder:
    def __init__(self, prefix: str = "v") -> None:
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def weight(self, values: NDArray[np.float32]) -> str:
        self.weights.append(numpy_helper.from_array(values, f"{self.prefix}w{len(self.weights)}"))
        return self.weights[-1].name

    def op(self, kind: str, *inputs: str, **attributes: int) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [f"{self.prefix}{len(self.nodes)}"]))
        self.nodes[-1].attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        return str(self.nodes[-1].output[0])

    def model(self, inputs: dict[str, int]) -> onnx.ModelProto:
        """The last node gives the output."""
        self.nodes[-1].output[0] = "y"
        ports = [helper.make_tensor_value_info(name, kind, ["S"]) for name, kind in inputs.items()]
        output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "g", ports, [output], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def transformer() -> onnx.ModelProto:
    """1 GB, of which 186 MB repeat: the embedding is stored twice, and norms and biases are splats."""
    rng, width, graph = np.random.default_rng(0), 1024, Builder()

    def noise(*shape: int) -> NDArray[np.float32]:
        return rng.standard_normal(shape, dtype=np.float32) * np.float32(0.02)

    def splat(value: float, *shape: int) -> str:
        return graph.weight(np.full(shape, value, np.float32))

    def norm(x: str) -> str:
        return op("LayerNormalization", x, splat(1, width), splat(0, width))

    def linear(x: str, rows: int = width, columns: int = width) -> str:
        return op("Add", op("MatMul", x, graph.weight(noise(rows, columns))), splat(0, columns))

    op, embedding = graph.op, noise(32000, width)
    x = op("Gather", graph.weight(embedding), "ids")
    for _ in range(14):
        y = norm(x)
        query, key, value = linear(y), linear(y), linear(y)
        mask = op("Mul", op("Sub", splat(1), op("Cast", "mask", to=TensorProto.FLOAT)), splat(-1e4))
        scores = op("Softmax", op("Add", op("MatMul", query, op("Transpose", key)), mask))
        x = op("Add", op("Add", x, linear(op("MatMul", scores, value))), op("MatMul", y, splat(0, width, width)))
        x = op("Add", x, linear(op("Relu", linear(norm(x), width, 4 * width)), 4 * width))
    op("Gemm", x, graph.weight(embedding), transB=1)
    return graph.model({"ids": TensorProto.INT64, "mask": TensorProto.INT64})


def write_big(path: Path) -> None:
    onnx.save(transformer(), path)


def write_big_external(path: Path) -> None:
    path.with_suffix(".data").unlink(missing_ok=True)
    onnx.save(transformer(), str(path), save_as_external_data=True, location=path.with_suffix(".data").name)


def write_big_changed(path: Path) -> None:
    model = transformer()
    weight = next(w for w in model.graph.initializer[130:] if list(w.dims) == [1024, 4096])
    weight.raw_data = weight.raw_data[:-4] + np.float32(1).tobytes()
    onnx.save(model, path)


def write_constants(path: Path) -> None:
    """1 GB in Constant nodes, so that names and weights alternate all through the file."""
    rng, graph, x = np.random.default_rng(0), Builder(), "x"
    for _ in range(500):
        weight = graph.op("Constant")
        value = numpy_helper.from_array(rng.standard_normal(500_000, np.float32))
        graph.nodes[-1].attribute.append(helper.make_attribute("value", value))
        x = graph.op("Mul", graph.op("Add", x, weight), graph.op("Add", x, weight))
    onnx.save(graph.model({"x": TensorProto.FLOAT}), path)


def write_safetensors(path: Path) -> None:
    rng = np.random.default_rng(0)
    save_file({f"w{i}": rng.standard_normal((1024, 1024), np.float32) for i in range(244)}, path)


def write_gguf(path: Path) -> None:
    """As many bytes as the safetensors file, in blocks."""
    rng, writer = np.random.default_rng(1), gguf.GGUFWriter(path, "llama")
    writer.add_token_list([f"token{i}" for i in range(150_000)])
    for i in range(244):
        blocks = rng.integers(120, size=(1820, 16 * 144), dtype=np.uint8)
        writer.add_tensor(f"w{i}", blocks, raw_dtype=gguf.GGMLQuantizationType.Q4_K)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def wide(count: int, prefix: str = "v", inserted: bool = False) -> Callable[[Path], None]:
    """`count` nodes, of which two in five repeat another."""

    def write(path: Path) -> None:
        graph = Builder(prefix)
        x, half = "x", graph.weight(np.array(0.5, np.float32))
        for level in range(count // 5):
            if inserted and level == count // 10:
                x = graph.op("Relu", x)
            x = graph.op("Add", *(graph.op("Tanh", graph.op("Mul", x, half)) for _ in range(2)))
        onnx.save(graph.model({"x": TensorProto.FLOAT}), path)

    return write


def write_loops(path: Path) -> None:
    """Loops in a row. Each body has ten operations, which read the result of the Loop before."""
    graph, x = Builder(), "x"
    ports = [("i", TensorProto.INT64), ("go", TensorProto.BOOL), ("state", TensorProto.FLOAT)]
    for loop in range(2500):
        body = Builder(f"b{loop}_")
        inputs = [helper.make_tensor_value_info(body.prefix + name, kind, None) for name, kind in ports]
        state = inputs[2].name
        for _ in range(10):
            state = body.op("Sub", state, x)
        outputs = [helper.make_empty_tensor_value_info(name) for name in (body.op("Identity", inputs[1].name), state)]
        x = graph.op("Loop", "n", "", x)
        graph.nodes[-1].attribute.append(
            helper.make_attribute("body", helper.make_graph(body.nodes, "body", inputs, outputs))
        )
    onnx.save(graph.model({"x": TensorProto.FLOAT, "n": TensorProto.INT64}), path)


def layers(count: int, is_changed: bool = False) -> Callable[[Path], None]:
    """External weights of 50 MB each. Every tenth repeats the one before."""

    def write(path: Path) -> None:
        graph, x, data = Builder(), "x", path.with_suffix(".data")
        values = np.random.default_rng(0).standard_normal(12_500_000, np.float32)
        with data.open("wb") as file:
            for layer in range(count):
                values[0] = layer - (layer % 10 == 9)
                values[-1] = is_changed and layer == count // 2
                tensor = TensorProto(
                    name=f"w{layer}", data_type=TensorProto.FLOAT, dims=values.shape, data_location=TensorProto.EXTERNAL
                )
                for key, value in (("location", data.name), ("offset", file.tell()), ("length", values.nbytes)):
                    tensor.external_data.add(key=key, value=str(value))
                file.write(values.data)
                graph.weights.append(tensor)
                x = graph.op("Add", x, tensor.name)
        path.write_bytes(graph.model({"x": TensorProto.FLOAT}).SerializeToString())

    return write


def experts(count: int, is_tuned: bool = False) -> Callable[[Path], None]:
    """A checkpoint of matrices of one size, and beside it an export that renames and transposes them."""

    def write(path: Path) -> None:
        rng, graph = np.random.default_rng(0), Builder()
        weights = {f"expert{i}": rng.standard_normal((64, 128), np.float32) for i in range(count)}
        if is_tuned:
            graph.prefix = "tuned"
            weights = {
                f"{rng.integers(2**60):x}": np.add(values, rng.normal(0, 0.05, values.shape), dtype=np.float32)
                for values in weights.values()
            }
        save_file(weights, path)
        graph.op("Sum", *(graph.op("MatMul", "x", graph.weight(values.T)) for values in weights.values()))
        onnx.save(graph.model({"x": TensorProto.FLOAT}), path.with_suffix(".onnx"))

    return write


def arithmetic(nodes: int, with_constants: bool = False) -> Callable[[Path], None]:
    """The same straight-line arithmetic as a .loops file of about that many nodes, and as MLIR beside it."""

    def write(path: Path) -> None:
        rng, scalars, lines = random.Random(0), [f"x{i}" for i in range(64)], list[str]()
        operators, dtype = {"+": "add", "-": "sub", "*": "mul"}, "i64" if with_constants else "f32"
        lines += [f"%c{value} = arith.constant {value} : i64" for value in range(4) if with_constants]

        def expression(depth: int, source: random.Random) -> tuple[str, str]:
            if depth == 0 and with_constants and source.random() < 0.3:
                value = source.randrange(4)
                return str(value), f"%c{value}"
            if depth == 0:
                name = source.choice(scalars)
                return name, f"%{name}"
            # A subtree comes from a seed of its own, and one in four takes a seed that others use too.
            own = random.Random(source.randrange(2000 if depth == 2 and source.random() < 0.25 else 2**60))
            (a, first), (b, second) = expression(depth - 1, own), expression(depth - 1, own)
            symbol = own.choice(list(operators))
            lines.append(f"%v{len(lines)} = arith.{operators[symbol]}{dtype[0]} {first}, {second} : {dtype}")
            return f"({a} {symbol} {b})", f"%v{len(lines) - 1}"

        count, stores = nodes // 33, []
        for index in range(count):
            text, value = expression(4, rng)
            stores.append(f"out[{index}] = {text};")
            lines.append(f"affine.store {value}, %out[{index}] : memref<{count}x{dtype}>")
        signature = "".join(f"{name}: {dtype}, " for name in scalars)
        path.write_text("\n".join([f"kernel k({signature}out: output {dtype}[{count}]) {{", *stores, "}"]))
        header = f"func.func @k({signature.replace('x', '%x')}%out: memref<{count}x{dtype}>) {{"
        path.with_suffix(".mlir").write_text("\n".join([header, *lines, "return", "}"]))

    return write


def tuned_weights(dtype: str, noise: float = 0) -> Callable[[Path], None]:
    """The same 128 million weights in any element type. Noise changes most of them."""

    def write(path: Path) -> None:
        rng, tuning = np.random.default_rng(0), np.random.default_rng(1)
        shape = (1024, 1024)
        weights = (20 * rng.standard_normal(shape) + noise * tuning.standard_normal(shape) for _ in range(128))
        save_file({f"w{i}": values.clip(-127, 127).astype(dtype) for i, values in enumerate(weights)}, path)

    return write


WRITERS: dict[str, Callable[[Path], None]] = {
    "big.onnx": write_big,
    "big_external.onnx": write_big_external,
    "big_changed.onnx": write_big_changed,
    "constants.onnx": write_constants,
    "big.safetensors": write_safetensors,
    "big.gguf": write_gguf,
    "wide_20k.onnx": wide(20_000),
    "wide.onnx": wide(200_000),
    "wide_changed.onnx": wide(200_000, "renamed", inserted=True),
    "loops.onnx": write_loops,
    "experts_1k.safetensors": experts(1_000),
    "experts.safetensors": experts(10_000),
    "tuned_experts_1k.safetensors": experts(1_000, is_tuned=True),
    "tuned_experts.safetensors": experts(10_000, is_tuned=True),
    "layers_1.onnx": layers(20),
    "layers_10.onnx": layers(200),
    "half_1.onnx": layers(10),
    "half_1_changed.onnx": layers(10, is_changed=True),
    "half_10.onnx": layers(100),
    "half_10_changed.onnx": layers(100, is_changed=True),
    "small.loops": arithmetic(100_000),
    "large.loops": arithmetic(1_000_000),
    "foldable.loops": arithmetic(1_000_000, with_constants=True),
    "f32.safetensors": tuned_weights("float32"),
    "tuned_f32.safetensors": tuned_weights("float32", noise=2),
    "i8.safetensors": tuned_weights("int8"),
    "tuned_i8.safetensors": tuned_weights("int8", noise=2),
}


def workload(folder: Path, name: str) -> Path:
    path, finished = folder / name, folder / f"{name}.done"
    if not finished.exists():
        folder.mkdir(parents=True, exist_ok=True)
        WRITERS[name](path)
        finished.touch()
    return path
