"""An operation holds its own rules, and an edited model is valid and means what its terms mean, or is refused."""

import re

import congru
import numpy as np
import onnx
import pytest
from congru import models
from harness import IO, ROOT, corpus, function, graphs, model, noise, save
from judge import session
from test_random_edits import assert_described_as_its_file

BUILD = models.Builder({"ai.onnx": 21})
A, B = BUILD.input("a", "f32[4]"), BUILD.input("b", "f32[4]")


def read(text, **options):
    return models.read(save(onnx.shape_inference.infer_shapes(model(text, **options))))


def written(edited, **feeds):
    """The file, which must be valid, be described as the model is, and give the results of `in.onnx`."""
    models.write(edited, "out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)
    assert_described_as_its_file(edited, "out.onnx")
    arrays = {name: np.asarray(value) for name, value in feeds.items()}
    if feeds:
        for now, was in zip(*(session(name).run(None, arrays) for name in ("out.onnx", "in.onnx")), strict=True):
            np.testing.assert_allclose(now, was, atol=1e-5)
    return onnx.load("out.onnx")


def kinds(proto):
    return {graph.name: [node.op_type for node in graph.node] for graph in graphs(proto)}


def apply(edited, make_rule):
    build, x = models.Builder(edited.program), congru.Hole(models.Term)
    edited.program = congru.Rules().add("rule", *make_rule(build, x)).apply(edited.program)
    return edited


def without_identities(edited):
    return apply(edited, lambda build, x: (build.pattern("Identity", [x]), x))


def with_opsets(edited, **versions):
    changes = {domain.replace("_", "."): version for domain, version in versions.items()}
    edited.program = congru.replace(edited.program, opsets=edited.program.opsets | changes)
    return edited


def test_operands_commute_by_their_operator():
    add, sub = BUILD.op("Add", [A, B]), BUILD.op("Sub", [A, B])
    assert congru.replace(add, op=sub.op) == sub != BUILD.op("Sub", [B, A])
    assert congru.replace(sub, op=add.op) == BUILD.op("Add", [B, A])
    assert models.Op(sub.op, left=A, right=B, outputs=[True]) == sub
    renamed = congru.replace(add, op=congru.replace(add.op, name="Sub"))
    assert renamed.inputs == (A, B) and BUILD.program([A, B], [("y", "", renamed)]).graph.outputs[0] == sub


def test_any_route_gives_defaults_and_an_identity():
    relu = BUILD.op("Relu", [A])
    assert congru.replace(relu, op=BUILD.op("Elu", [A]).op) == BUILD.op("Elu", [A], alpha=1)
    assert congru.replace(BUILD.op("Elu", [A]), attributes={"alpha": 2}) == BUILD.op("Elu", [A], alpha=2.0)
    unknown = models.Builder({"my": 1}).op("my.Draw", [A])
    for op in (BUILD.op("RandomNormalLike", [A]).op, unknown.op):
        assert congru.replace(relu, op=op) != congru.replace(relu, op=op)
    dropout, training = BUILD.op("Dropout", [A]), [A, None, BUILD.constant(np.bool_(True))]
    assert congru.replace(dropout, inputs=training) != congru.replace(dropout, inputs=training)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"attributes": {"bogus": 1}}, 'no attribute "bogus"'),
        ({"attributes": {"axis": "one"}}, "cannot be"),
        ({"attributes": {}}, 'needs the attribute "axis"'),
        ({"inputs": []}, "it has 0 inputs"),
        ({"outputs": [True, True]}, "it has 2 outputs"),
    ],
)
def test_an_operation_refuses_what_its_operator_lacks(change, cause):
    with pytest.raises(congru.Error, match=cause):
        congru.replace(BUILD.op("Concat", [A, B], axis=0), **change)


def test_the_writer_refuses_a_misfit_that_was_made_by_hand():
    op = models.Operator(BUILD.op("Relu", [A]).op.dialect, "Relu")
    program = BUILD.program([A], [("y", "", models.Op(op, {"bogus": 1}, [A], outputs=[True]))])
    with pytest.raises(congru.Error, match=r'out\.onnx: .*no attribute "bogus"'):
        models.write(models.Model(program), "out.onnx")


def test_an_operation_keeps_the_meaning_of_its_opset():
    old, new = (models.Builder({"ai.onnx": opset}).op("Softmax", [BUILD.op("Neg", [A])], axis=-2) for opset in (11, 13))
    assert old != new
    with pytest.raises(congru.Error, match="cannot move Softmax"):
        BUILD.program([A], [("y", "", old)])
    shape = models.Builder({"ai.onnx": 11}).op("Shape", [A])
    assert BUILD.program([A], [("y", "", shape)]).graph.outputs[0] == BUILD.op("Shape", [A])
    with pytest.raises(congru.Error, match="no such operator"):
        models.Builder({"ai.onnx": 19}).program([A], [("y", "", BUILD.op("Gelu", [A]))])
    with pytest.raises(congru.Error, match="does not know both"):
        models.Builder({"ai.onnx": 99}).program([A], [("y", "", shape)])


@pytest.mark.parametrize("folder", ["0.1", "0.2"])
def test_a_saved_program_learns_its_versions(folder):
    loaded = congru.load((ROOT / "tests/released" / folder / "graph.ir").read_bytes())
    with pytest.raises(congru.Error, match=r"cannot move Reshape .* from opset 19 to 13"):
        congru.replace(loaded, opsets=loaded.opsets.set("ai.onnx", 13))


def test_functions_follow_a_change_of_opset():
    text = "g (float[1,2,2] x) => (float[1,2,2] y) {y=l.F(x)}"
    with pytest.raises(congru.Error, match=r"cannot move Softmax .* from opset 12 to 13"):
        with_opsets(read(text + function("F(a)=>(b){b=Softmax(a)}", 12), opset=12), ai_onnx=13)
    edited = with_opsets(read(text + function("F(a)=>(b){b=Relu(a)}", 12), opset=12), ai_onnx=17)
    assert written(edited, x=noise(1, 2, 2)).functions[0].opset_import[0].version == 17


def test_a_function_imports_what_a_rule_brings_in():
    edited = read(IO + "{y=l.F(x)}" + function("F(a)=>(b){s=Sigmoid(a) b=Mul(a,s)}"))
    with_opsets(edited, com_microsoft=1)
    apply(
        edited,
        lambda build, x: (
            build.pattern("Mul", [x, build.pattern("Sigmoid", [x])]),
            lambda m: build.op("com.microsoft.QuickGelu", [m[x]], alpha=1.0),
        ),
    )
    assert kinds(written(edited, x=noise(4)))["F"] == ["QuickGelu"]
    edited.program = congru.replace(edited.program, opsets={"ai.onnx": 19, "l": 1})
    with pytest.raises(congru.Error, match=r'uses the domain "com\.microsoft"'):
        models.write(edited, "out.onnx")


def test_a_function_gives_up_an_older_opset_for_a_newer_operation():
    edited = read(IO + "{y=l.F(x)}" + function("F(a)=>(b){b=Relu(a)}", 14), opset=20)
    apply(edited, lambda build, x: (build.pattern("Relu", [x]), build.pattern("Gelu", [x])))
    assert written(edited).functions[0].opset_import[0].version == 20


def test_the_ir_version_rises_where_it_must():
    edited = read("g (float[4] x, float[4] k) => (float[4] y) {y=Mul(x,k)}", opset=8, ir_version=3, k=noise(4))
    same, graph = congru.replace(edited.program), edited.program.graph
    outputs = [congru.substitute(graph.outputs[0], {graph.inputs[1]: graph.defaults[1]})]
    frozen = congru.replace(graph, inputs=graph.inputs[:1], defaults=[None], outputs=outputs)
    edited.program = congru.replace(same, input_names=["x"], graph=frozen)
    assert written(edited, x=noise(4)).ir_version == 4
    edited.program = same
    assert written(edited, x=noise(4)).ir_version == 3
    build = models.Builder(same)
    reshaped = build.op("Reshape", [graph.outputs[0], build.constant(np.int64([4]))])
    edited.program = congru.replace(same, graph=congru.replace(graph, outputs=[reshaped]))
    assert written(edited, x=noise(4)).ir_version == 4


def test_a_replacement_takes_the_attributes_of_its_namesake():
    text = IO + "{a=LeakyRelu<alpha=0.25>(x) i=Identity(a) y=LeakyRelu<alpha=0.5>(i)}"

    def skipping(inner):
        return lambda build, x: (
            build.pattern("LeakyRelu", [build.pattern(inner, [x])]),
            build.pattern("LeakyRelu", [x]),
        )

    edited = apply(read(text), skipping("Identity"))
    assert kinds(written(edited, x=-np.ones(4, "f")))["g"] == ["LeakyRelu", "LeakyRelu"]
    with pytest.raises(congru.Error, match="two LeakyRelu with different attributes"):
        apply(edited, skipping("LeakyRelu"))


@pytest.mark.parametrize("outputs", ["p, float[4] q", "q, float[4] p"])
def test_a_branch_may_return_one_value_twice(outputs):
    text = f"""g (float[4] x, bool c) => (float[4] a, float[4] b) {{a,b=If(c)<
        then_branch=t()=>(float[4] {outputs}){{q=Neg(x) p=Identity(q)}}, else_branch=e()=>(float[4] r, float[4] s){{r=Abs(x) s=Relu(x)}}>}}"""
    written(without_identities(read(text)), x=noise(4), c=True)


def test_a_scan_body_has_the_types_that_a_runtime_needs():
    text = """g (float[4] x, float[3,4] xs) => (float[4] y, float[3,4] z) <int64 n={3}, bool t={1}> {
        h=Loop(n,t,x)<body=b(int64 i, bool c, float[4] s)=>(bool d, float[4] u){d=Identity(c) u=Neg(s)}>
        y,z=Scan(x,xs)<num_scan_inputs=1, body=b2(float[4] a, float[4] e)=>(float[4] r, float[4] o){k=Neg(e) r=Add(k,h) o=Sub(r,a)}>}"""
    edited = read(text)
    apply(
        edited, lambda build, x: (build.pattern("Neg", [x]), build.pattern("Mul", [x, build.constant(np.float32(-1))]))
    )
    written(edited, x=noise(4), xs=noise(3, 4))


GUARDED = """g (float[n] x, bool c) => (float y, float z) <int64 i={5}, float o={0}> {
    y=If(c)<then_branch=a()=>(float r){r=Gather(x,i)}, else_branch=b()=>(float s){s=Neg(o)}>
    z=If(c)<then_branch=d()=>(float u){q=Gather(x,i) u=Neg(q)}, else_branch=e()=>(float v){v=Abs(o)}>}"""


@pytest.mark.parametrize("is_new", [False, True])
def test_a_guarded_operation_is_copied_into_each_branch(is_new):
    edited = read(GUARDED)
    if is_new:
        edited.program = congru.rewrite(edited.program, {models.Op: lambda op: congru.replace(op, origin=None)})
    edited.program = congru.merge_equal(edited.program)
    found = kinds(written(edited, x=noise(2), c=False))
    assert (found["g"], found["a"], found["d"]) == (["If", "If"], ["Gather"], ["Gather", "Neg"])
    assert models.hash(edited) == models.hash("in.onnx")


def branch(condition, first, second):
    return BUILD.op("If", [condition], then_branch=BUILD.graph([], [first]), else_branch=BUILD.graph([], [second]))


def test_what_both_branches_need_is_written_once():
    condition, y = BUILD.input("c", "bool[]"), A
    for _ in range(200):
        y = branch(condition, BUILD.op("Neg", [y]), BUILD.op("Abs", [y]))
    assert models.stats(models.Model(BUILD.program([A, condition], [("y", "", y)]))).nodes == 600


def test_too_many_copies_are_refused():
    condition, y = BUILD.input("c", "bool[]"), A
    for _ in range(40):
        y = BUILD.op("Sub", [branch(condition, BUILD.op(name, [y]), A) for name in ("Neg", "Abs")])
    with pytest.raises(congru.Error, match="copies"):
        models.write(models.Model(BUILD.program([A, condition], [("y", "", y)])), "out.onnx")


def test_one_random_draw_stays_one_across_branches():
    condition, draw = BUILD.input("c", "bool[]"), BUILD.op("RandomNormalLike", [A])
    y = BUILD.op("Sub", [branch(condition, BUILD.op(name, [draw]), A) for name in ("Neg", "Abs")])
    edited = models.Model(BUILD.program([A, condition], [("y", "f32[4]", y)]))
    assert models.stats(edited).operators["RandomNormalLike"] == 1


def test_interning_keeps_types():
    context = congru.Context()
    for _ in range(2):
        edited = read(IO + "{a=Relu(x) b=Mul(a,w) y=Abs(b)}", w=noise(4))
        edited.program = context.intern(edited.program)
        assert [info.name for info in written(edited).graph.value_info] == ["a", "b"]


def test_an_edit_that_changes_nothing_changes_no_figure():
    edited = read(
        'g (float[4] x, float[4] spare) => (float[4] y, string[2] s) <string[2] words={"ab","c"}> {y=Relu(x) n=Neg(x) s=Identity(words)}'
    )
    before = models.stats(edited)
    edited.program = congru.replace(edited.program, graph=congru.replace(edited.program.graph, defaults=[]))
    assert models.stats(edited)._replace(bytes=0) == before._replace(bytes=0) and before.unused == ("spare", "n")
    assert models.hash(edited) == models.hash("in.onnx")


def test_a_foreign_subgraph_keeps_the_names_of_its_ports():
    edited = read(
        IO + "{t=Relu(x) y=l.Search<body=b(float[4] ids)=>(float[4] logits){logits=Add(ids,w)}>(t)}", w=noise(4)
    )
    renamed = congru.replace(edited.program, input_names=["ids"])
    assert written(models.Model(renamed)).graph.node[1].attribute[0].g.input[0].name == "ids"
    (x,) = renamed.graph.inputs
    with pytest.raises(congru.Error, match='may know "ids"'):
        models.write(models.Model(congru.rewrite(renamed, {models.Constant: lambda _: x})), "out.onnx")


def test_a_type_is_an_attribute_of_its_own_kind():
    optional = BUILD.op("Optional", [], type="f32[4]")
    assert isinstance(optional.attributes["type"], models.Type)
    proto = written(models.Model(BUILD.program([], [("y", "optional<f32[4]>", optional)])))
    assert proto.graph.node[0].attribute[0].tp == onnx.helper.make_tensor_type_proto(1, [4])


def gemm(build, x):
    w, b = congru.Hole(models.Term), congru.Hole(models.Term)
    return build.pattern("Add", [build.pattern("MatMul", [x, w]), b]), build.pattern("Gemm", [x, w, b])


@pytest.mark.parametrize(
    ("outside", "inside", "expected"),
    [
        ("p=MatMul(x,w)", "u=Add(p,s)", {"g": ["MatMul", "Loop"], "b": ["Identity", "Add"]}),
        ("p=MatMul(x,w) q=Add(p,x)", "u=Sub(q,s)", {"g": ["Gemm", "Loop"], "b": ["Identity", "Sub"]}),
        ("", "p=MatMul(s,w) u=Add(p,x)", {"g": ["Loop"], "b": ["Identity", "Gemm"]}),
    ],
)
def test_a_rule_moves_no_work_into_a_loop(outside, inside, expected):
    text = f"""g (float[2,4] x, int64 n) => (float[2,4] y) {{{outside}
        y=Loop(n,,x)<body=b(int64 i, bool c, float[2,4] s)=>(bool d, float[2,4] u){{d=Identity(c) {inside}}}>}}"""
    assert kinds(written(apply(read(text, w=noise(4, 4)), gemm), x=noise(2, 4), n=3)) == expected


@pytest.mark.parametrize(
    "path", [each for each in corpus(".onnx") if re.search("resnet50|Bert|gpt2_m|None", str(each))]
)
def test_questions_about_a_real_model_take_few_calls_and_unshare_nothing(path):
    program = models.read(path).program
    depth = congru.Environment(0, {models.Graph: lambda graph, field, outer: outer + 1})

    def calls_and_size(ask):
        calls, nodes = [], []

        def leave(node, at):
            calls.append(ask(node, at))
            return congru.replace(node, origin=None) if isinstance(node, models.Constant) else None

        congru.walk(congru.mutate(program, {models.Term: leave}, environment=depth), nodes.append)
        return len(calls), len(nodes)

    fewest, size = calls_and_size(lambda node, at: None)
    for question in "parent", "field", "environment":
        calls, nodes = calls_and_size(lambda node, at, question=question: getattr(at, question))
        assert calls < 8 * fewest and nodes == size, question
    assert calls_and_size(lambda node, at: (at.uses(node), at.enclosing(models.Graph))) == (fewest, size)
