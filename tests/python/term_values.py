"""What the terms of the random models mean, by NumPy. Only what an output needs is evaluated."""

import numpy as np
from congru import models

PLAIN = {
    "Abs": np.abs,
    "Add": np.add,
    "Concat": lambda *parts: np.concatenate(parts),
    "Gather": lambda data, rows: data[rows],
    "Greater": np.greater,
    "Identity": lambda x: x,
    "Max": np.maximum,
    "Min": np.minimum,
    "Neg": np.negative,
    "ReduceSum": np.sum,
    "Relu": lambda x: np.maximum(x, 0),
    "Sub": np.subtract,
    "Unsqueeze": lambda x, _: x[None],
}


class Run:
    """One run of one graph."""

    def __init__(self, functions, inputs, call):
        self.functions, self.inputs, self.call, self.results = functions, inputs, call, {}

    def graph(self, graph, arguments, call=None):
        inputs = self.inputs | dict(zip(graph.inputs, arguments, strict=True))
        inner = Run(self.functions, inputs, self.call if call is None else call)
        return [inner.value(output) for output in graph.outputs]

    def value(self, term):
        if isinstance(term, models.Input):
            return self.inputs[term]
        if isinstance(term, models.Constant):
            return term.value.numpy()
        op, index = (term.op, term.index) if isinstance(term, models.Result) else (term, 0)
        if id(op) not in self.results:
            self.results[id(op)] = (op, self.operation(op))
        return self.results[id(op)][1][index]

    def operation(self, op):
        name, operands = op.op.name, [self.value(operand) for operand in models.operands(op)]
        given = {k: self.call[v.name] if isinstance(v, models.AttributeRef) else v for k, v in op.attributes.items()}
        if name in PLAIN:
            return [PLAIN[name](*operands)]
        if name == "LeakyRelu":
            return [np.where(operands[0] < 0, operands[0] * np.float32(given["alpha"]), operands[0])]
        if name == "Split":
            return np.split(operands[0], 2)
        if name == "If":
            return self.graph(given["then_branch" if operands[0] else "else_branch"], [])
        if name == "Loop":
            states = operands[2:]
            for trip in range(int(operands[0])):
                states = self.graph(given["body"], [np.int64(trip), np.bool_(True), *states])[1:]
            return states
        if name == "Scan":
            states = operands[:1]
            for element in operands[1]:
                states = self.graph(given["body"], [*states, element])
            return states
        return self.graph(self.functions[name], operands, given)


def evaluate(program, feeds):
    functions = {op.name: function.body for op, function in program.functions.items()}
    return Run(functions, {}, {}).graph(program.graph, [feeds[name] for name in program.input_names])
