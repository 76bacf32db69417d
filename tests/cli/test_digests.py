"""Models that can behave differently have two digests, and two ways of writing one model have one."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import IO, changes, digest, function, model, noise, report, run, save
from judge import dedup, outputs
from onnx import TensorProto, numpy_helper

IF = "g (float[4] x, bool c) => (float[4] y) "


def digests(pair, *form):
    for name, content in zip("ab", pair, strict=True):
        Path(f"{name}.onnx").write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    return digest("a.onnx", *form), digest("b.onnx", *form)


def apart(*pair, form=()):
    return len(set(digests(pair, *form))) == 2 and changes("a.onnx", "b.onnx")


def same(*pair):
    return len(set(digests(pair))) == 1 and not changes("a.onnx", "b.onnx")


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def test_a_domain_that_is_imported_twice():
    def importing(*versions):
        proto = model(IO + "{y=Softmax(x)}", opset=versions[0])
        proto.opset_import.extend(onnx.helper.make_opsetid("", version) for version in versions[1:])
        return proto

    assert same(importing(11, 13), importing(13))
    for other in ((13, 12), (14, 11), (13,), (11,)):
        assert apart(importing(13, 11), importing(*other))


def test_a_gradient_counts_by_the_values_that_it_names():
    def gradient(body, of="a", by="p"):
        return model(
            IO
            + f'<float p={{1}}, float q={{1}}> {{{body} y=ai.onnx.preview.training.Gradient<xs=["{by}"],y="{of}">(x)}}'
        )

    assert same(gradient("a=Sin(p) b=Exp(p)"), gradient("b=Sin(p) a=Exp(p)", of="b"))
    assert apart(gradient("a=Sin(p) b=Exp(p)"), gradient("b=Sin(p) a=Exp(p)"))
    assert apart(gradient("a=Sin(p) b=Exp(q)"), gradient("a=Sin(q) b=Exp(p)"))


def test_training_binds_by_name():
    def trained(ports, first="s", second="t"):
        proto = model(IO + "<float p={1}> {y=Mul(x,p)}")
        step = onnx.parser.parse_graph(
            f"step () => ({ports}) <float {first}={{1}}, float {second}={{2}}> {{{ports[6]}=Neg({first}) {ports[-1]}=Abs({second})}}"
        )
        training = proto.training_info.add(algorithm=step)
        for key in "ps":
            training.update_binding.add(key=key, value="a")
        return proto

    assert apart(trained("float a, float b"), trained("float b, float a"))
    assert apart(trained("float a, float b"), trained("float a, float b", "t", "s"))


def test_a_type_keeps_its_meaning_beside_unknown_fields_and_in_parts():
    def typed(*parts):
        port = field(1, b"x") + b"".join(field(2, part) for part in parts)
        return model("g () => (float y) {y=Relu(x)}").SerializeToString() + field(7, field(11, port))

    def tensor(element, *dims):
        return field(1, bytes([8, element]) * bool(element) + field(2, b"".join(field(1, bytes([8, n])) for n in dims)))

    assert apart(typed(tensor(1, 2) + b"\x78\x01"), typed(tensor(7, 5) + b"\x78\x01"))
    assert apart(typed(tensor(1, 2), tensor(0, 3)), typed(tensor(7, 4), tensor(0, 3)))
    assert same(typed(tensor(1, 2), tensor(0, 3)), typed(tensor(1, 2, 3)))
    assert same(typed(tensor(1, 2) + field(4, b"") + tensor(7, 3)), typed(tensor(7, 3)))


def test_a_tensor_in_two_parts_is_their_merge():
    def with_sparse(value, in_parts):
        values, indices = (numpy_helper.from_array(a).SerializeToString() for a in (np.float32([value]), np.int64([0])))
        name = TensorProto(name="w").SerializeToString()
        sparse = (
            (field(1, values) + field(1, name) if in_parts else field(1, values + name))
            + field(2, indices)
            + b"\x18\x04"
        )
        return model(IO + "{a=Neg(x) b=Neg(x) y=Sum(a,b,w)}").SerializeToString() + field(7, field(15, sparse))

    assert apart(with_sparse(1, True), with_sparse(9, True))
    assert same(with_sparse(1, True), with_sparse(1, False))
    assert dedup(Path("a.onnx"))[1]["merged"]

    parts = (Path(__file__).parents[1] / "released/0.1/odd/parts.onnx").read_bytes()
    assert same(parts, model(IO + "<float k={2}> {y=Mul(x,k)}"))
    assert outputs("a.onnx") == outputs("b.onnx") and not dedup(Path("a.onnx"))[1]["merged"]
    assert Path("once/a.onnx").read_bytes() == parts


def test_a_tensor_counts_beside_one_of_the_wrong_kind():
    def constant(value):
        proto = model(IO + f"{{k=Constant<value=float{{{value}}}>() y=Mul(x,k)}}")
        proto.graph.node[0].attribute[0].sparse_tensor.dims.append(1)
        return proto

    assert apart(constant(1), constant(2))


def guarded(outside="", then="", otherwise="", other_result="x"):
    return (
        IF
        + f"{{{outside} y=If(c)<then_branch=t()=>(float[4] o){{{then} o=Neg(v)}}, else_branch=e()=>(float[4] p){{{otherwise} p=Abs({other_result})}}>}}"
    )


def test_where_an_operation_runs_counts():
    chain = "u=Relu(x) v=Sqrt(u)"
    places = [guarded(outside=chain), guarded(outside="u=Relu(x)", then="v=Sqrt(u)"), guarded(then=chain)]
    assert apart(model(places[1]), model(places[2])) and apart(model(places[0]), model(places[1]))
    assert apart(model(places[0]), model(places[2]))[0]["part"] == "which branch or body runs v"
    assert same(
        model(guarded(outside=chain, other_result="v")), model(guarded(then=chain, otherwise=chain, other_result="v"))
    )
    assert same(
        model(guarded(outside="v=Constant<value_float=1.0>()")), model(guarded(then="v=Constant<value_float=1.0>()"))
    )

    body = 'y=Loop(n,"",x)<body=b(int64 i, bool c, float[4] s)=>(bool k, float[4] t){k=Identity(c) %s t=Add(s,v)}>'
    loops = (
        model("g (float[4] x, int64 n) => (float[4] y) {" + text + "}")
        for text in (body % chain, chain + " " + body % "")
    )
    assert apart(*loops)


@pytest.mark.parametrize(
    ("short", "long", "are_same"),
    [
        ("y=Clip(x,k)", 'y=Clip(x,k,"")', True),
        ("y=Dropout(x)", 'y,""=Dropout(x,"","")', True),
        ("y=l.F(x)", 'y=l.F(x,"")', True),
        ("y,b=Split(x)", 'y,b,"",""=Split(x)', False),
        ("y=Clip(x,k)", 'y=Clip(x,"",k)', False),
    ],
)
def test_what_is_omitted_at_the_end(short, long, are_same):
    pair = (
        model(IO + f"<float k={{0}}> {{{text}}}" + function("F(x,k)=>(y){y=Clip(x,k)}", 13), 13)
        for text in (short, long)
    )
    assert same(*pair) if are_same else apart(*pair)


@pytest.mark.parametrize("draw", ["l.U(x)", "RandomNormalLike(x)"])
def test_operations_that_never_merge_still_commute(draw):
    def tied(order, other):
        return model(f"g (float[4] x) => (float[4] y, float[4] z) {{r={draw} s={draw} y=Add({order}) z=Relu({other})}}")

    assert same(tied("r,s", "r"), tied("s,r", "r")) and same(tied("r,s", "r"), tied("r,s", "s"))
    assert apart(tied("r,s", "r"), tied("r,r", "r"))


STRUCTURE = {"form": ["--structure"]}


@pytest.mark.parametrize(
    "weight", ["Identity(w%s)", "Constant<value_float=%s.0>()", "ConstantOfShape<value=float[1]{%s}>(n)"]
)
def test_structure_keeps_the_wiring_and_not_the_values(weight):
    def wired(order, values="12"):
        text = f"<int64[1] n={{4}}> {{a={weight % values[0]} b={weight % values[1]} p=Mul(x,a) q=Mul(x,b) s=Add(q,p) y=Sum(s,{order})}}"
        return model(IO + text, **{f"w{n}": noise(4, seed=n) for n in range(1, 5)})

    assert apart(wired("p,q"), wired("p,p"), **STRUCTURE)
    assert (
        len(
            {
                *digests([wired("p,q"), wired("p,q", "33" if "Id" not in weight else "34")], "--structure"),
                digests([wired("q,p")] * 2, "--structure")[0],
            }
        )
        == 1
    )


@pytest.mark.parametrize(
    "text",
    [
        '<float[1] s={%s}> {y=Resize(x,"",s)}',
        "<float a={0}, float d={1}> {e=Constant<value_float=%s.0>() y=Range(a,e,d)}",
        "<float k={%s}> {n=Shape(x) f=Cast<to=1>(n) g=Mul(f,k) m=Cast<to=7>(g) y=ConstantOfShape(m)}",
        "<float[1] s={%s}> {y=l.F(x,s)}" + function('F(x,s)=>(y){y=Resize(x,"",s)}'),
        "{y=l.G<s=float[1]{%s}>(x)}" + function('G<s>(x)=>(y){k=Constant<value:tensor=@s>() y=Resize(x,"",k)}'),
    ],
)
def test_structure_keeps_what_decides_a_shape(text):
    assert apart(*(model("g (float[n] x) => (float[m] y) " + text % value) for value in (2, 3)), **STRUCTURE)


def test_structure_keeps_a_long_list_of_sizes_and_no_trained_value():
    parts = ",".join(f"p{i}" for i in range(130))
    split = "g (float[n] x) => (float[m] p0) {" + parts + "=Split(x,sizes)}"
    assert apart(*(model(split, sizes=np.full(130, n)) for n in (1, 2)), **STRUCTURE)
    detector = "g (float[200] x) => (int64[1,n] y) {a=Mul(x,w) b=Add(a,bias) y=NonZero(b)}"
    assert (
        len(set(digests([model(detector, w=noise(200, seed=n), bias=noise(1, seed=n)) for n in (1, 2)], "--structure")))
        == 1
    )
    linear = IO + "{y=ai.onnx.ml.LinearRegressor<coefficients=[%s.0,1.0]>(x)}"
    assert len(set(digests([model(linear % n) for n in (1, 2)], "--structure"))) == 1


def test_what_does_not_count_is_mentioned():
    plain = model(IO + "{a=Relu(x) y=Neg(a)}")
    described = onnx.shape_inference.infer_shapes(plain)
    described.metadata_props.add(key="licence", value="MIT")
    assert same(plain, described)
    assert report("diff", "a.onnx", "b.onnx")["uncounted"] == ["value_info", "licence"]
    assert "different, but not counted: value_info, licence" in run("diff", "a.onnx", "b.onnx").stdout
    assert report("diff", "a.onnx", save(plain))["uncounted"] == []


def test_a_fresh_list_does_not_pass_by_an_older_digest():
    text = "g (float[4] x, bool c) => (float[4] y) {%s y=If(c)<then_branch=t()=>(float[4] a){%s a=Neg(e)}, else_branch=u()=>(float[4] b){b=Abs(x)}>}"
    listed = run("hash", save(model(text % ("", "e=Exp(x)")))).stdout
    save(model(text % ("e=Exp(x)", "")))
    assert "hash --upgrade" in run("hash", "--check", "-", input=listed, expect=1).stdout


def test_a_type_differs_from_any_text():
    found = set()
    for value in (onnx.helper.make_tensor_type_proto(1, [1]), "type f32[1]", "f32[1]"):
        for given in (value, [value]):
            proto = model(IO + "{y=l.Unknown(x)}")
            proto.graph.node[0].attribute.append(onnx.helper.make_attribute("a", given))
            found.add(digest(save(proto)))
    assert len(found) == 6


def constant(name, value):
    return f"{name}=Constant<value=float{{{value}}}>()"


@pytest.mark.parametrize(
    ("twice", "meant"),
    [
        (
            f"{IO} {{{constant('c', 3)} y=Mul(x,c) {constant('c', 2)}}}",
            f"{IO} <float d={{3}}, float c={{2}}> {{y=Mul(x,c)}}",
        ),
        (
            f"{IO} <float c={{3}}> {{y=Mul(x,c) {constant('c', 2)}}}",
            f"{IO} <float d={{3}}, float c={{2}}> {{y=Mul(x,c)}}",
        ),
        (
            "g (float[4] x, float c) => (float[4] y) <float c={3}, float c={2}> {y=Mul(x,c)}",
            "g (float[4] x, float c) => (float[4] y) <float d={3}, float c={2}> {y=Mul(x,c)}",
        ),
        (
            f"g (float[4] x, float c) => (float[4] y) {{{constant('c', 2)} y=Mul(x,c)}}",
            "g (float[4] x, float c) => (float[4] y) <float c={2}> {y=Mul(x,c)}",
        ),
    ],
)
def test_of_constants_with_one_name_the_last_counts(twice, meant):
    first, second = save(model(twice), "a.onnx"), save(model(meant), "b.onnx")
    assert outputs(first) == outputs(second) is not None and digest(first) == digest(second)


def test_the_port_names_of_an_unknown_operators_subgraph_count():
    text = IO + "{y=%s<body=b(float[4] %s)=>(float[4] %s){%s=Neg(%s) %s=Abs(%s)}>(x)}"

    def named(op, source, middle, result):
        return digest(save(model(text % (op, source, result, middle, source, result, middle))))

    assert named("l.Search", "a", "m", "r") == named("l.Search", "a", "n", "r")
    assert (
        len({named("l.Search", "a", "m", "r"), named("l.Search", "b", "m", "r"), named("l.Search", "a", "m", "s")}) == 3
    )
    assert named("SequenceMap", "a", "m", "r") == named("SequenceMap", "b", "n", "s")


@pytest.mark.parametrize(
    ("inputs", "outer"),
    [("", "<float u={1}, float w={1}> {"), ("", "{u=Neg(x) w=Neg(x)"), (", float u, float w", "{")],
)
def test_a_constant_that_the_runtime_may_overwrite(inputs, outer):
    def shadowing(name, other="Sum(x,u,w,w)"):
        return model(
            f"g (float[4] x, bool c{inputs}) => (float[4] y) {outer} y=If(c)<else_branch=e()=>(float[4] q){{q={other}}},"
            f"then_branch=t()=>(float[4] p)<float {name}={{5}}>{{p=Add(x,{name})}}>}}"
        )

    assert apart(shadowing("w"), shadowing("v"))
    assert apart(shadowing("w"), shadowing("u"))
    assert same(shadowing("w", "Abs(x)"), shadowing("v", "Abs(x)"))
    run("dedup", save(shadowing("w")), "-o", "out.onnx")
    assert digest("out.onnx") == digest("in.onnx")


def test_a_value_beside_a_reference_counts_outside_a_function():
    def referring(value, text):
        proto = model(text.replace("NODE", "y=LeakyRelu<alpha:float=@k>(x)"))
        (proto.functions[0] if proto.functions else proto.graph).node[0].attribute[0].f = value
        return proto

    assert apart(*(referring(value, IO + "{NODE}") for value in (0.5, 0.25)))
    assert same(*(referring(value, IO + "{y=l.F(x)}" + function("F<k>(x)=>(y){NODE}")) for value in (0.5, 0.25)))
