"""Random edits of random models. ONNX Runtime must find in the written file what NumPy finds in the edited terms.

CONGRU_EDIT_BATCHES sets how many batches of 25 there are.
"""

import dataclasses
import os
import pickle
from random import Random

import congru
import numpy as np
import onnx
import pytest
from congru import models
from judge import session
from random_models import SHAPE, random_model
from term_values import evaluate

TYPE = "f32[2,3]"
FEEDS = [
    {name: np.random.default_rng([i, ord(name)]).integers(-4, 5, SHAPE).astype("f") for name in "xy"} for i in (0, 1, 2)
]


def operation_of(term):
    return term.op if isinstance(term, models.Result) else term


def index_of(term):
    return term.index if isinstance(term, models.Result) else 0


def is_value(term):
    """Whether it is an f32[2,3]."""
    if isinstance(term, models.Input):
        return term.type in (TYPE, "")
    if isinstance(term, models.Constant):
        return term.value.shape == (2, 3)
    if not isinstance(term, models.Op):
        return isinstance(term, models.Result)
    if term.op.name == "Identity":
        return is_value(term.inputs[0])
    return len(term.outputs) == 1 and term.op.name not in ("Greater", "ReduceSum", "Concat", "Unsqueeze")


def values_in(root):
    found = []
    congru.walk(root, lambda node: found.append(node) if is_value(node) else None)
    return [value for value in found if not isinstance(value, models.Input)]


class Editor:
    """Each method that starts with `edit_` gives a new program, or None if it finds nothing to do."""

    def __init__(self, random, program, other):
        self.random, self.program, self.other, self.build = random, program, other, models.Builder(program)
        self.values = values_in(program)

    def some(self, kind=""):
        fitting = [
            v
            for v in self.values
            if not kind or (not isinstance(v, models.Constant) and operation_of(v).op.name.startswith(kind))
        ]
        return self.random.choice(fitting) if fitting else None

    def at(self, kind, change):
        old = self.some(kind)
        if self.random.random() < 0.5:
            return congru.mutate(self.program, lambda node, at: change(node) if at.original is old else None)
        return congru.rewrite(self.program, lambda node: change(node) if node is old else None)

    def named(self, old, new):
        return models.in_place_of(old, new) if self.random.random() < 0.5 else new

    def operand(self, term):
        operands = [] if isinstance(term, models.Constant) else models.operands(operation_of(term))
        return self.random.choice([operand for operand in operands if is_value(operand)] or [term])

    def with_outputs(self, outputs):
        graph = congru.replace(self.program.graph, outputs=[value for _, value in outputs])
        return congru.replace(self.program, outputs=[port for port, _ in outputs], graph=graph)

    def outputs(self):
        return list(zip(self.program.outputs, self.program.graph.outputs, strict=True))

    def edit_negate(self):
        return self.at("", lambda old: self.named(old, self.build.op("Neg", [old])))

    def edit_bypass(self):
        return self.at("", self.operand)

    def edit_constant(self):
        constant = self.build.constant(
            np.full(SHAPE, self.random.randint(0, 2), "f"), self.random.choice(["", "x", "v3"])
        )
        return self.at("", lambda old: self.named(old, constant))

    def edit_operator(self):
        x = self.program.graph.inputs[0]
        other = self.build.op(self.random.choice(["Add", "Sub", "Max"]), [x, x]).op
        return self.at(self.random.choice(["Add", "Sub", "Max"]), lambda old: congru.replace(old, op=other))

    def edit_merge(self):
        return congru.merge_equal(self.program)

    def edit_rebuild_and_merge(self):
        anew = congru.rewrite(self.program, {models.Op: lambda op: congru.replace(op, origin=None)})
        return congru.merge_equal(anew)

    def edit_freshen(self):
        return congru.freshen(self.program)

    def edit_intern(self):
        return congru.Context().intern(self.program)

    def edit_store(self):
        return pickle.loads(pickle.dumps(self.program))

    def edit_opset(self):
        return congru.replace(self.program, opsets=self.program.opsets.set("ai.onnx", self.random.randint(19, 23)))

    def edit_drop_identities(self):
        x = congru.Hole(models.Term)
        return congru.Rules().add("identity", self.build.pattern("Identity", [x]), x).apply(self.program)

    def edit_inline_branch(self):
        return self.at("If", lambda old: operation_of(old).attributes["else_branch"].outputs[index_of(old)])

    def edit_unroll(self):
        def unroll(old):
            body, states = operation_of(old).attributes["body"], operation_of(old).inputs[2:]
            for _ in range(2):
                states = [
                    congru.substitute(state, zip(body.inputs[2:], states, strict=True)) for state in body.outputs[1:]
                ]
            return states[index_of(old)]

        return self.at("Loop", unroll)

    def edit_repeat_loop(self):
        def repeat(old):
            loop = operation_of(old)
            return models.output(congru.replace(loop, inputs=[*loop.inputs[:2], old, *loop.inputs[3:]]), index_of(old))

        return self.at("Loop", repeat)

    def edit_wrap_in_branch(self):
        def wrap(old):
            build, other = self.build, self.operand(old)
            condition = build.op("Greater", [build.op("ReduceSum", [other], keepdims=0), build.constant(np.float32(0))])
            otherwise = self.random.choice([other, old, build.op("Neg", [old])])
            arms = {"then_branch": build.graph([], [old]), "else_branch": build.graph([], [otherwise])}
            return self.named(old, build.op("If", [condition], **arms))

        return self.at("", wrap)

    def edit_wrap_in_loop(self):
        def wrap(old):
            build = self.build
            inputs = [
                build.input("i", "i64[]"),
                build.input("go", "bool[]"),
                build.input(self.random.choice("sx"), TYPE),
            ]
            state = self.random.choice([old, inputs[2], build.op("Add", [inputs[2], old])])
            starts = [build.constant(np.int64(2)), build.constant(np.bool_(True)), old]
            return build.op("Loop", starts, body=build.graph(inputs, [inputs[1], state]))

        return self.at("", wrap)

    def edit_expose(self):
        value = self.operand(self.random.choice(self.program.graph.outputs))
        name = self.random.choice([models.name_of(value), f"o{self.random.randrange(10**6)}"])
        is_free = name not in ("", "x", "y", *(taken for taken, _ in self.program.outputs))
        return self.with_outputs([*self.outputs(), ((name, TYPE), value)]) if is_free else None

    def edit_drop_output(self):
        return self.with_outputs(self.outputs()[1:] or self.outputs())

    def edit_compose(self):
        """With another model, or with itself."""
        second = self.program.graph if self.other.functions or self.random.random() < 0.5 else self.other.graph
        (port, first), *rest = self.outputs()
        mapping = zip(second.inputs, [first, self.program.graph.inputs[1]], strict=True)
        return self.with_outputs([(port, congru.substitute(second.outputs[0], mapping)), *rest])


EDITS = sorted(name for name in vars(Editor) if name.startswith("edit_"))


def assert_described_as_its_file(edited, path, story=None):
    # With the very program that was read, a model has the size of the file that it came from.
    copy = dataclasses.replace(edited, program=congru.replace(edited.program))
    assert models.hash(edited) == models.hash(copy) == models.hash(path), story
    assert models.stats(copy) == models.stats(path), story


def check_one(seed):
    random = Random(seed)
    for name in ("in.onnx", "other.onnx"):
        onnx.save(random_model(random), name)
    edited, other, story = models.read("in.onnx"), models.read("other.onnx").program, [seed]
    for name in random.choices(EDITS, k=random.randint(1, 4)):
        edited.program = getattr(Editor(random, edited.program, other), name)() or edited.program
        story.append(name)
    models.write(edited, "out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)
    runtime = session("out.onnx")
    assert runtime, story
    for feeds in FEEDS:
        assert np.array_equal(runtime.run(None, feeds), evaluate(edited.program, feeds)), story
    assert_described_as_its_file(edited, "out.onnx", story)
    assert models.diff("in.onnx", edited).same == (models.hash("in.onnx") == models.hash("out.onnx")), story


@pytest.mark.parametrize("batch", range(int(os.environ.get("CONGRU_EDIT_BATCHES", "12"))))
def test_a_written_model_means_what_its_terms_mean(batch):
    for seed in range(25 * batch, 25 * (batch + 1)):
        check_one(seed)
