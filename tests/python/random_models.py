"""Random ONNX models with If, Loop, Scan and functions. Every value of interest is an f32[2,3] of small integers."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHAPE = [2, 3]
OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("my", 1)]


def port(name, kind=TensorProto.FLOAT, shape=SHAPE):
    return helper.make_tensor_value_info(name, kind, shape)


class Body:
    """The nodes of one graph or function, as they are drawn."""

    def __init__(self, maker, visible, depth, in_function):
        self.maker, self.random, self.depth, self.in_function = maker, maker.random, depth, in_function
        self.visible, self.own, self.nodes, self.initializers = list(visible), [], [], []

    def add(self, op, inputs, count=1, **attributes):
        outputs = [self.maker.name() for _ in range(count)]
        name = self.maker.name() if self.random.random() < 0.6 else None
        self.nodes.append(helper.make_node(op, inputs, outputs, name, **attributes))
        return outputs

    def constant(self, values):
        if self.in_function or self.random.random() < 0.4:
            return self.add("Constant", [], value=numpy_helper.from_array(values))[0]
        self.initializers.append(numpy_helper.from_array(values, self.maker.name()))
        return self.initializers[-1].name

    def pick(self):
        return self.random.choice(self.visible[-4:] if self.random.random() < 0.6 else self.visible)

    def inner(self, values=()):
        return Body(self.maker, [*self.visible, *values], self.depth - 1, self.in_function)

    def graph(self, inputs, outputs):
        return helper.make_graph(self.nodes, self.maker.name(), inputs, outputs, self.initializers)

    def fill(self, count):
        """Draws some nodes, and returns that many different outputs."""
        simple = [self.unary, self.unary, self.binary, self.binary, self.weight, self.leaky, self.split, self.call]
        nested = [self.branch, self.guarded, self.guarded, self.loop, self.scan] if self.depth else []
        for _ in range(self.random.randint(1, 6 if self.depth == 2 else 3)):
            values = self.random.choice(simple + nested)()
            self.visible += values
            self.own += values
        outputs = []
        for _ in range(count):
            value = self.random.choice(self.own[-3:])
            outputs.append(self.add("Neg", [value])[0] if value in outputs else value)
        return outputs

    def unary(self):
        return self.add(self.random.choice(["Neg", "Abs", "Relu", "Identity"]), [self.pick()])

    def binary(self):
        return self.add(self.random.choice(["Add", "Sub", "Max", "Min"]), [self.pick(), self.pick()])

    def weight(self):
        values = np.float32([self.random.randint(0, 1) for _ in range(6)]).reshape(SHAPE)
        return self.add("Sub", [self.pick(), self.constant(values)])

    def leaky(self):
        return self.add("LeakyRelu", [self.pick()], alpha=self.random.choice([0.5, 2.0]))

    def split(self):
        return self.add("Split", self.add("Concat", [self.pick(), self.pick()], axis=0), 2, axis=0, num_outputs=2)

    def call(self):
        if not self.maker.functions:
            return self.unary()
        function = self.random.choice(self.maker.functions)
        slope = self.random.choice([0.5, 2.0])
        return self.add(function.name, [self.pick(), self.pick()], len(function.output), domain="my", k=slope)

    def branch(self):
        total = self.add("ReduceSum", [self.pick()], keepdims=0)[0]
        condition = self.add("Greater", [total, self.constant(np.float32(0))])
        count, arms = self.random.randint(1, 2), {}
        for name in ("then_branch", "else_branch"):
            arm = self.inner()
            arms[name] = arm.graph([], [port(value) for value in arm.fill(count)])
        return self.add("If", condition, count, **arms)

    def guarded(self):
        """A Gather that fails if it runs, under a condition that is never true. Several of them are twins."""
        never, otherwise = self.inner(), self.inner()
        failing = never.add("Gather", [self.visible[0], never.constant(np.int64([7, 8]))])
        result = never.add(self.random.choice(["Neg", "Abs"]), failing)[0]
        arms = {"then_branch": never.graph([], [port(result)])}
        arms["else_branch"] = otherwise.graph([], [port(otherwise.unary()[0])])
        return self.add("If", [self.constant(np.bool_(False))], **arms)

    def loop(self):
        trip, go, *states = (self.maker.name() for _ in range(self.random.randint(3, 4)))
        body = self.inner(states)
        outputs = [port(body.add("Identity", [go])[0], TensorProto.BOOL, []), *map(port, body.fill(len(states)))]
        inputs = [port(trip, TensorProto.INT64, []), port(go, TensorProto.BOOL, []), *map(port, states)]
        starts = [self.constant(np.int64(self.random.randint(1, 2))), self.constant(np.bool_(True))]
        return self.add("Loop", starts + [self.pick() for _ in states], len(states), body=body.graph(inputs, outputs))

    def scan(self):
        names, axes = [self.maker.name(), self.maker.name()], self.constant(np.int64([0]))
        stack = self.add("Concat", [self.add("Unsqueeze", [self.pick(), axes])[0] for _ in range(2)], axis=0)
        body = self.inner(names)
        graph = body.graph(list(map(port, names)), [port(body.fill(1)[0])])
        return self.add("Scan", [self.pick(), *stack], num_scan_inputs=1, body=graph)


class Maker:
    def __init__(self, random):
        self.random, self.functions, self.count = random, [], 0

    def name(self):
        """Some look like those that the writer makes up."""
        self.count += 1
        return f"{self.random.choice(['v', 'v', 'Neg_', 'constant_', 'output_'])}{self.count}"

    def function(self):
        inputs = [self.name(), self.name()]
        body = Body(self, inputs, 1, True)
        body.visible += body.add("LeakyRelu", inputs[:1])
        body.nodes[0].attribute.add(name="alpha", ref_attr_name="k", type=onnx.AttributeProto.FLOAT)
        outputs = body.fill(self.random.randint(1, 2))
        return helper.make_function("my", f"F{len(self.functions)}", inputs, outputs, body.nodes, OPSETS, ["k"])


def random_model(random):
    maker = Maker(random)
    for _ in range(random.choice([0, 0, 1, 2])):
        maker.functions.append(maker.function())
    main = Body(maker, ["x", "y"], 2, False)
    outputs = [port(value) for value in main.fill(random.randint(1, 3))]
    graph = main.graph([port("x"), port("y")], outputs)
    made = helper.make_model(graph, opset_imports=OPSETS, functions=maker.functions, ir_version=10)
    return onnx.shape_inference.infer_shapes(made) if random.random() < 0.5 else made
