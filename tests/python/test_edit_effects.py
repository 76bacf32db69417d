"""What an edit changes at a distance: types, randomness, calls, names and opsets."""

import congru
import numpy as np
import onnx
import onnxruntime
import pytest
from congru import models
from harness import IO, function, model, noise, save
from test_editing import GUARDED, kinds, read, with_opsets, written

MATRIX = np.ones((2, 3), "f")
SHAPE_OF = "g (float[2,3] x) => (int64[2] y) "


def replacing(edited, name, make):
    """`make(build, op)` gives what replaces each operation of that operator."""
    build = models.Builder(edited.program)
    edited.program = congru.rewrite(
        edited.program, {models.Op: lambda op: make(build, op) if op.op.name == name else None}
    )
    return edited


def bypassing(edited, name):
    return replacing(edited, name, lambda build, op: models.operands(op)[0])


def merged(edited):
    edited.program = congru.merge_equal(edited.program)
    return edited


def results(path="out.onnx", **feeds):
    """With the default optimisations, which trust the types in the file."""
    return onnxruntime.InferenceSession(path).run(None, {name: np.asarray(value) for name, value in feeds.items()})


def test_a_new_default_takes_the_types_of_its_readers():
    text = (
        "g (float[2,3] x, int64[2] s) => (int64[2] y) <int64[2] s={3,2}> {a=Reshape(x,s) b=Relu(a) n=Neg(x) y=Shape(b)}"
    )
    edited = read(text, opset=8, ir_version=3)
    other = models.Builder(edited.program).constant(np.int64([6, 1]))
    edited.program = congru.rewrite(edited.program, {models.Constant: lambda _: other})
    assert [info.name for info in written(edited).graph.value_info] == ["n"]
    assert results(x=MATRIX)[0].tolist() == [6, 1]


def test_an_edit_of_a_function_takes_the_types_of_its_callers():
    text = SHAPE_OF + "{a=l.G(x) b=Relu(a) y=Shape(b)}" + function("G(a)=>(b){b=l.F(a)}")
    edited = bypassing(read(text + function("F(a)=>(b){t=Transpose(a) b=Neg(t)}")), "Transpose")
    assert not written(edited).graph.value_info
    assert results(x=MATRIX)[0].tolist() == [2, 3]


def test_a_body_takes_the_type_of_a_new_operand():
    loop = """g (float[2,3] x) => (int64[1,2] y) <int64 n={1}, bool t={1}> {a=Transpose(x)
        f,y=Loop(n,t,a)<body=b(int64 i, bool c, float[3,2] s)=>(bool d, float[3,2] r, int64[2] u){d=Identity(c) r=Neg(s) u=Shape(r)}>}"""
    written(bypassing(read(loop), "Transpose"))
    assert results(x=MATRIX)[0].tolist() == [[2, 3]]
    scan = "g (float[2,3] x) => (int64[1,1] y) {a=Transpose(x) z=Scan(a)<num_scan_inputs=1, body=b(float[2] e)=>(int64[1] u){u=Shape(e)}> y=ReduceMax(z)}"
    written(bypassing(read(scan), "Transpose"))
    assert results(x=MATRIX)[0].tolist() == [[3]]


def test_an_equal_operation_keeps_the_shape_that_a_loop_gives_without_a_trip():
    text = """g (float[6] x, int64[2] s, int64 n) => (float[a,b,c] z) <bool t={1}> {
        z=Loop(n,t)<body=b(int64 i, bool c)=>(bool d, float[2,3] u){d=Identity(c) r=Reshape(x,s) u=Neg(r)}>}"""
    written(replacing(read(text), "Neg", lambda build, op: build.op("Neg", op.inputs)))
    assert results(x=noise(6), s=[2, 3], n=0)[0].shape == (0, 2, 3)


def test_the_output_of_a_scan_body_may_change_its_rank():
    text = """g (float[2,3] x) => (float[6] y) <int64[1] s={-1}> {
        z=Scan(x)<num_scan_inputs=1, body=b(float[3] e)=>(float[1,3] t){n=Neg(e) t=Flatten<axis=0>(n)}> y=Reshape(z,s)}"""
    written(replacing(read(text), "Flatten", lambda build, op: build.op("Min", op.inputs)), x=MATRIX)


def test_the_body_of_a_sequence_map_has_element_types():
    text = """g (float[2,3] x) => (float[4,3] y) {n=Relu(x) s=SequenceConstruct(x,x)
        z=SequenceMap(s)<body=b(float[2,3] e)=>(float[2,3] t){t=Add(e,n)}> y=ConcatFromSequence<axis=0>(z)}"""
    written(replacing(read(text), "Relu", lambda build, op: build.op("Abs", op.inputs)), x=MATRIX)
    with pytest.raises(congru.Error, match="needs an element type"):
        written(replacing(read(text), "Add", lambda build, op: build.op("NonZero", [op])))


@pytest.mark.parametrize(
    ("opset", "kind", "node"),
    [
        (13, "seq(float[1,2])", "SequenceConstruct(x,x)"),
        (15, "optional(float[1,2])", "Optional(x)"),
        (21, "seq(map(int64,float))", "ai.onnx.ml.ZipMap<classlabels_int64s=[1,2]>(x)"),
    ],
)
def test_what_an_identity_cannot_copy_is_computed_again(opset, kind, node):
    proto = model(f"g (float[1,2] x) => ({kind} y, {kind} z) {{y={node} z={node}}}", opset=opset)
    proto.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 2))
    written(merged(models.read(save(proto))))
    assert repr(results(x=noise(1, 2))) == repr(results("in.onnx", x=noise(1, 2)))


def test_an_input_that_an_identity_cannot_copy_is_refused():
    edited = read("g (seq(float[2]) x) => (seq(float[2]) y) {y=SequenceErase(x)}", opset=13)
    with pytest.raises(congru.Error, match="Identity of this opset"):
        written(bypassing(edited, "SequenceErase"))


def test_a_merged_shape_stays_in_its_subgraph():
    text = """g (float[2,3] x, bool c) => (float[6] y, float[6] z) <int64[1] s={6}> {y=Reshape(x,s)
        z=If(c)<then_branch=t()=>(float[6] p)<int64[1] k={6}>{a=Abs(x) p=Reshape(a,k)}, else_branch=e()=>(float[6] q){n=Neg(x) q=Reshape(n,s)}>}"""
    proto = written(merged(read(text)), x=MATRIX, c=True)
    branches = {attribute.name: len(attribute.g.initializer) for attribute in proto.graph.node[1].attribute}
    assert (len(proto.graph.initializer), branches) == (1, {"then_branch": 1, "else_branch": 0})


def test_an_operator_that_is_named_by_hand_is_random_at_once():
    def renamed(build, op):
        return congru.replace(op, op=congru.replace(op.op, name="RandomUniformLike"))

    edited = replacing(read(IO + "{a=Neg(x) b=Neg(x) y=Sub(a,b)}"), "Neg", renamed)
    assert kinds(written(merged(edited)))["g"] == ["RandomUniformLike", "RandomUniformLike", "Sub"]


def test_the_calls_of_a_function_that_becomes_random_stay_apart():
    text = IO + "{a=l.G(x) b=l.G(x) y=Sub(a,b)}" + function("G(a)=>(b){b=l.F(a)}") + function("F(a)=>(b){b=Neg(a)}")
    edited = replacing(read(text), "Neg", lambda build, op: build.op("RandomUniformLike", op.inputs))
    assert kinds(written(merged(edited)))["g"] == ["G", "G", "Sub"]


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_draw_before_a_loop_is_replaced_before_it(is_wrapped):
    def drawn_anew(build, op):
        draw = build.op("RandomNormal", [], shape=[1])
        return build.op("Abs", [draw]) if is_wrapped else draw

    text = """g (int64 n) => (float[k,1] y) <bool t={1}> {r=RandomUniform<shape=[1]>()
        y=Loop(n,t)<body=b(int64 i, bool c)=>(bool d, float[1] u){d=Identity(c) u=Neg(r)}>}"""
    written(replacing(read(text), "RandomUniform", drawn_anew))
    assert len(np.unique(results(n=5)[0])) == 1


def test_a_shared_draw_takes_no_operand_out_of_its_condition():
    def with_one_draw(make_operand):
        edited = read(GUARDED)
        build = models.Builder(edited.program)
        draw = build.op("RandomUniformLike", [make_operand(build, edited.program.graph.inputs[0])])
        return replacing(edited, "Gather", lambda build, op: draw)

    with pytest.raises(congru.Error, match="operand Gather would run without"):
        written(with_one_draw(lambda build, x: build.op("Gather", [x, build.constant(np.int64(5))])))
    harmless = with_one_draw(lambda build, x: build.constant(np.float32(0)))
    assert kinds(written(harmless))["g"] == ["RandomUniformLike", "If", "If"]


CALL = IO + "{y=l.F<k=0.5>(x)}" + function("F<k>(a)=>(b){b=LeakyRelu<alpha:float=@k>(a)}")


def test_a_reference_outside_a_function_is_refused():
    edited = read(CALL)
    (body,) = (called.body for called in edited.program.functions.values())
    replacing(edited, "F", lambda build, op: congru.substitute(body.outputs[0], {body.inputs[0]: op.inputs[0]}))
    with pytest.raises(congru.Error, match="in no function"):
        written(edited)


def test_a_call_needs_its_function():
    program = read(CALL).program
    with pytest.raises(congru.Error, match=r'cannot remove the function "l\.F"'):
        congru.replace(program, functions={})
    moved = models.Builder(program.opsets).program(program.graph.inputs, [("y", "f32[4]", program.graph.outputs[0])])
    with pytest.raises(congru.Error, match=r'it calls "l\.F"'):
        written(models.Model(moved))


def test_a_file_that_did_without_an_import_can_be_edited():
    edited = models.read(save(model(IO + "{n=Relu(x) y=com.microsoft.Gelu(n)}")))
    replacing(edited, "Relu", lambda build, op: build.op("Abs", op.inputs))
    for form in (edited, models.Model(edited.program)):
        models.write(form, "out.onnx")
        assert np.array_equal(results(x=np.ones(4, "f")), results("in.onnx", x=np.ones(4, "f")))


SHADOWING = """g (float[4] x, bool c) => (float[4] y) <float w={1}> {m=Mul(x,w) o=If(c)<
    then_branch=t()=>(float[4] p)<float w={5}>{p=Add(x,w)}, else_branch=e()=>(float[4] q){q=Sub(x,%s)}> y=Max(o,m)}"""


def test_an_edit_lets_no_outer_value_overwrite_the_constant_of_a_branch():
    edited = models.read(save(model(SHADOWING % "x")))
    outer = models.operands(edited.program.graph.outputs[0].inputs[1])[1]
    written(replacing(edited, "Sub", lambda build, op: build.op("Sub", [op.inputs[0], outer])))
    assert results(x=np.zeros(4, "f"), c=True)[0].tolist() == [5] * 4


def test_a_file_in_which_one_does_runs_as_it_did():
    edited = models.read(save(model(SHADOWING % "w")))
    models.write(replacing(edited, "Max", lambda build, op: build.op("Max", op.inputs)), "out.onnx")
    assert np.array_equal(results(x=noise(4), c=True), results("in.onnx", x=noise(4), c=True))
    assert models.hash("out.onnx") == models.hash("in.onnx")


@pytest.mark.parametrize(("had_namesake", "expected"), [(True, 3), (False, 4)])
def test_the_earlier_of_two_constants_with_one_name(had_namesake, expected):
    """An edit may read it. But congru 0.2 saved such a reader from the file itself, in which the later one counts."""
    text = (
        "g (float x) => (float y) {w=Constant<value_float=1.0>() a=Add(x,w) w=Constant<value_float=2.0>() y=Add(a,w)}"
    )
    edited = models.read(save(model(text)))
    assert edited.program.graph.unused[0].origin.had_namesake
    edited.program = congru.rewrite(
        edited.program,
        {models.Constant: lambda c: congru.replace(c, origin=congru.replace(c.origin, had_namesake=had_namesake))},
    )
    (earlier,), (last,) = edited.program.graph.unused, edited.program.graph.outputs
    last = congru.replace(last, left=congru.replace(last.left, right=earlier))
    graph = congru.replace(edited.program.graph, outputs=[last], unused=[])
    models.write(models.Model(congru.replace(edited.program, graph=graph)), "out.onnx")
    assert results(x=np.float32(0))[0] == expected


POOL = "<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=%d>(x)"


@pytest.mark.parametrize(
    ("node", "old", "new", "is_refused"),
    [
        ("y=Flatten<axis=-1>(x)", 13, 9, True),
        ("y=Max(x,x)", 8, 7, True),
        ("y=Add(x,x)", 14, 7, False),
        ("y,mask=Dropout(x)", 9, 10, True),
        ("y=Dropout(x)", 9, 10, False),
        ("y=MaxPool" + POOL % 1, 21, 22, True),
        ("y=MaxPool" + POOL % 0, 21, 22, False),
        ("y=AveragePool" + POOL % 1, 21, 22, True),
        ('y=ConvTranspose<auto_pad="SAME_UPPER">(x,x)', 10, 11, True),
        ("y=ConvTranspose(x,x)", 10, 11, False),
        ("c=Cast<to=18>(x) y=Cast<to=1>(c)", 23, 24, True),
        ("y=Cast<to=1>(x)", 23, 24, False),
        ("s=Constant<value=int64[3]{5,1,1}>() y=Reshape(x,s)", 9, 8, False),
    ],
)
def test_a_move_between_opsets_keeps_the_meaning_or_is_refused(node, old, new, is_refused):
    edited = read(f"g (float[1,1,5] x) => (float[a,b,c] y) {{{node}}}", opset=old)
    if is_refused:
        with pytest.raises(congru.Error, match=f"from opset {old} to {new}"):
            with_opsets(edited, ai_onnx=new)
    else:
        written(with_opsets(edited, ai_onnx=new), x=noise(1, 1, 5))


def test_a_label_encoder_keeps_what_a_nan_key_means():
    proto = model("g (float[4] x) => (int64[4] y) {y=ai.onnx.ml.LabelEncoder<keys_floats=[nan], values_int64s=[2]>(x)}")
    proto.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 2))
    with pytest.raises(congru.Error, match="cannot move LabelEncoder"):
        with_opsets(models.read(save(proto)), ai_onnx_ml=4)


def test_an_old_function_cannot_hold_integers():
    edited = read(IO + "{y=l.F(x)}" + function("F(a)=>(b){b=Neg(a)}", 8), opset=8)
    replacing(edited, "Neg", lambda build, op: build.op("Reshape", [op, build.constant(np.int64([-1]))]))
    with pytest.raises(congru.Error, match="can only be floats"):
        written(edited)
