"""Seeded models over the operators that ONNX Runtime fuses, full of twin weights and twin nodes."""

import itertools
import random

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper, numpy_helper

WIDTH = 32
OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
SHAPES = {"matrix": [2, WIDTH], "sequence": [1, 4, WIDTH], "image": [1, WIDTH, 4, 4]}


class Builder:
    """A layer is a list of steps. Its twin repeats the choices of its first few, and then goes its own way."""

    def __init__(self, seed):
        self.layout = random.Random(seed)  # How things are written down, which twins need not share.
        self.choice = random.Random(seed)
        self.kind = self.layout.choice(list(SHAPES))
        self.dtype = np.float16 if self.layout.random() < 0.15 else np.float32
        self.element = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        self.names = (f"v{n}" for n in itertools.count())
        self.nodes, self.tensors, self.stored = [], [], {}
        self.has_functions, self.functions = seed % 4 == 3, {}

    def op(self, kind, *inputs, **attributes):
        if kind in ("Add", "Mul") and self.layout.random() < 0.1:
            inputs = inputs[::-1]
        self.nodes.append(helper.make_node(kind, inputs, [next(self.names)], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, values):
        key, style = (values.dtype, values.shape, values.tobytes()), self.layout.random()
        if key in self.stored and style < 0.25:
            return self.stored[key] if style < 0.2 or values.itemsize == 1 else self.op("Identity", self.stored[key])
        if style > 0.85:
            return self.op("Constant", value=numpy_helper.from_array(values))
        self.tensors.append(numpy_helper.from_array(values, next(self.names)))
        self.stored[key] = self.tensors[-1].name
        return self.tensors[-1].name

    def noise(self, *shape):
        return np.random.default_rng(self.choice.randrange(2)).standard_normal(shape)

    def weight(self, *shape, scale=0.3):
        return self.constant((self.noise(*shape) * scale).astype(self.dtype))

    def positive(self, *shape, scale=1.0):
        return self.constant(((np.abs(self.noise(*shape)) + 0.5) * scale).astype(self.dtype))

    def number(self, value):
        return self.constant(np.array(value, self.dtype))

    def integers(self, *values):
        return self.constant(np.int64(values))

    def channel_weight(self):
        return self.weight(*([WIDTH, 1, 1] if self.kind == "image" else [WIDTH]))

    def contract(self, x):
        if self.kind == "image":
            bias = [self.weight(WIDTH)] * self.choice.randrange(2) if self.choice.random() < 0.4 else []
            if self.choice.random() < 0.3:
                padded = self.op("Pad", x, self.integers(0, 0, 1, 1, 0, 0, 1, 1))
                return self.op("Conv", padded, self.weight(WIDTH, WIDTH, 3, 3, scale=0.05), *bias)
            return self.op("Conv", x, self.weight(WIDTH, WIDTH, 1, 1), *bias)
        if self.kind == "matrix" and self.choice.random() < 0.4:
            return self.op("Gemm", x, self.weight(WIDTH, WIDTH), transB=self.choice.randrange(2))
        return self.op("MatMul", x, self.weight(WIDTH, WIDTH))

    def batch_norm(self, x):
        size = SHAPES[self.kind][1]
        return self.op(
            "BatchNormalization", x, self.positive(size), self.weight(size), self.weight(size), self.positive(size)
        )

    def layer_norm(self, x):
        if self.kind == "image" or self.choice.random() < 0.4:
            size = SHAPES[self.kind][-1]
            return self.op("LayerNormalization", x, self.positive(size), self.weight(size))
        centred = self.op("Sub", x, self.op("ReduceMean", x, self.integers(-1))) if self.choice.randrange(2) else x
        variance = self.op("ReduceMean", self.op("Pow", centred, self.number(2)), self.integers(-1))
        normed = self.op("Div", centred, self.op("Sqrt", self.op("Add", variance, self.number(1e-3))))
        return self.op("Add", self.op("Mul", normed, self.positive(WIDTH)), self.weight(WIDTH))

    def gelu(self, x):
        curve = self.op("Add", self.op("Erf", self.op("Div", x, self.number(np.sqrt(2)))), self.number(1))
        return self.op("Mul", self.op("Mul", x, curve), self.number(0.5))

    def quick_gelu(self, x):
        return self.op("Mul", x, self.op("Sigmoid", self.op("Mul", x, self.number(1.702))))

    def requantise(self, x):
        scale, kind = 0.05 * (1 + self.choice.randrange(2)), self.choice.choice([np.int8, np.uint8])
        parameters = [[self.number(scale), self.constant(np.array(100, kind))] for _ in range(2)]
        return self.op("DequantizeLinear", self.op("QuantizeLinear", x, *parameters[0]), *parameters[1])

    def quantised_layer(self, x):
        codes = np.clip(self.noise(WIDTH, WIDTH) * 3 + 8, 0, 15)
        if self.kind == "image":
            weight = self.op(
                "DequantizeLinear",
                self.constant(codes.astype(np.int8)[..., None, None]),
                self.number(0.02),
                self.constant(np.array(0, np.int8)),
            )
            return self.requantise(self.op("Conv", self.requantise(x), weight))
        if self.dtype == np.float16 or self.choice.randrange(2):
            parts = self.constant(codes.astype(ml_dtypes.uint4)), self.positive(2, WIDTH, scale=0.02)
            return self.op("MatMul", x, self.op("DequantizeLinear", *parts, axis=0, block_size=16))
        quantised, scale, zero = (next(self.names) for _ in range(3))
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [x], [quantised, scale, zero]))
        product = self.op(
            "MatMulInteger", quantised, self.constant(codes.astype(np.int8)), zero, self.constant(np.array(8, np.int8))
        )
        return self.op("Mul", self.op("Cast", product, to=self.element), self.op("Mul", scale, self.number(0.02)))

    def attend(self, x):
        rank = len(SHAPES[self.kind])
        keys = self.op("Transpose", self.contract(x), perm=[*range(rank - 2), rank - 1, rank - 2])
        scores = self.op("Div", self.op("MatMul", self.contract(x), keys), self.number(8))
        return self.op("MatMul", self.op("Softmax", scores), x)

    def transposed(self, x):
        order = list(range(len(SHAPES[self.kind])))[::-1]
        return self.op("Transpose", self.op("Relu", self.op("Transpose", x, perm=order)), perm=order)

    def reshaped(self, x):
        first = self.op("Gather", self.op("Shape", x), self.constant(np.int64(0)))
        shape = self.op(
            "Concat", self.op("Unsqueeze", first, self.integers(0)), self.integers(*SHAPES[self.kind][1:]), axis=0
        )
        return self.op("Reshape", x, shape)

    def step(self, x, skip):
        steps = [
            *[self.contract] * 5,
            *[self.batch_norm, self.layer_norm, self.quantised_layer] * 2,
            *[lambda x: self.op("Add", x, self.channel_weight()), lambda x: self.op("Relu", x)] * 2,
            *[self.gelu, self.quick_gelu, self.requantise, self.attend, self.transposed, self.reshaped],
            *(
                lambda x, kind=kind: self.op(kind, x)
                for kind in ("Sigmoid", "Tanh", "LeakyRelu", "Identity", "Dropout", "Neg")
            ),
            *(lambda x, kind=kind: self.op(kind, x, skip) for kind in ("Add", "Sum", "Mul")),
            lambda x: self.op("Mul", x, self.channel_weight()),
            lambda x: self.op("Mul", x, self.number(0.3)),
            lambda x: self.op("Clip", x, self.number(-1), self.number(2)),
            lambda x: self.op("Mul", self.op("Div", self.number(1), self.op("Exp", x)), skip),
            lambda x: self.op("Cast", self.op("Cast", x, to=TensorProto.FLOAT), to=self.element),
        ]
        return self.choice.choice(steps)(x)

    def layer(self, x, skip, seeds):
        for seed in seeds:
            self.choice.seed(seed)
            x = self.step(x, skip)
        return x

    def port(self, name):
        return helper.make_tensor_value_info(name, self.element, SHAPES[self.kind])

    def guarded(self, x, skip, seeds):
        outer, branches = (self.nodes, self.tensors, self.stored), {}
        for branch, own in (("then_branch", seeds), ("else_branch", seeds[:1])):
            self.nodes, self.tensors, self.stored = [], [], dict(outer[2])
            result = self.op("Neg", self.layer(x, skip, own))
            branches[branch] = helper.make_graph(self.nodes, branch, [], [self.port(result)], self.tensors)
        self.nodes, self.tensors, self.stored = outer
        return self.op("If", "flag", **branches)

    def function(self, name, seeds):
        """Returns it with the weights that a call must pass. Its body may hold twins too."""
        outer, self.nodes, self.tensors, self.stored = (self.nodes, self.tensors, self.stored), [], [], {}
        result = self.layer("p", "q", seeds)
        if self.layout.random() < 0.4:
            result = self.op(self.layout.choice(["Add", "Max"]), result, self.layer("p", "q", seeds))
        passed = [tensor for tensor in self.tensors if self.layout.random() < 0.5]
        held = [helper.make_node("Constant", [], [t.name], value=t) for t in self.tensors if t not in passed]
        inputs = ["p", "q", *(tensor.name for tensor in passed)]
        function = helper.make_function("local", name, inputs, [result], held + self.nodes, OPSETS)
        self.nodes, self.tensors, self.stored = outer
        return function, [numpy_helper.to_array(tensor) for tensor in passed]

    def called(self, x, skip, seeds):
        """One stretch of the layer is in a function, which twins share."""
        first = random.Random(seeds[0]).randrange(2) if len(seeds) > 1 else 0
        inner = tuple(seeds[first : first + 1 + random.Random(seeds[first]).randrange(2)])
        if inner not in self.functions:
            self.functions[inner] = self.function(f"F{len(self.functions)}", inner)
        function, weights = self.functions[inner]
        x = self.layer(x, skip, seeds[:first])
        x = self.op(function.name, x, skip, *map(self.constant, weights), domain="local")
        return self.layer(x, skip, seeds[first + len(inner) :])

    def model(self):
        values, draw = ["x"], self.layout
        for _ in range(draw.randint(1, 3)):
            x, skip = draw.choice(values), draw.choice(values)
            shared = [draw.random() for _ in range(draw.randint(1, 3))]
            for _ in range(draw.randint(2, 3)):
                build = self.guarded if draw.random() < 0.1 else self.called if self.has_functions else self.layer
                start = self.op("Identity", x) if draw.random() < 0.05 else x
                values.append(build(start, skip, shared + [draw.random() for _ in range(draw.randint(0, 2))]))
        ends = values[1:]
        if draw.random() < 0.6:
            ends = [self.op(draw.choice(["Sub", "Max", "Add"]), a, b) for a, b in itertools.pairwise(ends)]
        inputs = [self.port("x"), helper.make_tensor_value_info("flag", TensorProto.BOOL, [])]
        graph = helper.make_graph(self.nodes, "g", inputs, [self.port(name) for name in ends], self.tensors)
        functions = [function for function, _ in self.functions.values()]
        return helper.make_model(graph, ir_version=10, opset_imports=OPSETS, functions=functions)

    def feeds(self):
        return {
            "x": np.random.default_rng(7).standard_normal(SHAPES[self.kind]).astype(self.dtype),
            "flag": np.array(True),
        }
