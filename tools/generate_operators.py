#!/usr/bin/env python3
"""Print a table from the schemas of the installed `onnx` package.

With no argument it is src/graph/operator_table.inc, and with `names`, include/congru/graph/operator_names.inc.
"""

import re
import sys
from functools import partial
from itertools import groupby, pairwise

import numpy as np
import onnx
from onnx import defs, helper

DOMAINS = {"": defs.onnx_opset_version(), "ai.onnx.ml": defs.onnx_ml_opset_version()}

# Min and Max are absent because they tell signed zeros apart by position.
COMMUTATIVE = {"Add", "Mul", "And", "Or", "Xor", "Equal", "BitwiseAnd", "BitwiseOr", "BitwiseXor"}
# The opsets at which the same inputs and attributes came to mean something else.
REDEFINED = {
    "AveragePool": [22],
    "Cast": [24],
    "ConvTranspose": [11],
    "DFT": [20],
    "Dropout": [10],
    "GridSample": [20],
    "GroupNormalization": [21],
    "Hardmax": [13],
    "LabelEncoder": [4],
    "LogSoftmax": [13],
    "MaxPool": [22],
    "OneHot": [11],
    "Resize": [11, 13],
    "RoiAlign": [16],
    "Scan": [9],
    "Softmax": [13],
    "Split": [18],
}
# Any other change to the text of a definition is taken to allow something new, such as a negative axis. These only
# reword it.
REWORDED = {
    13: {"Abs", "ArgMax", "ArgMin", "Ceil", "DepthToSpace", "Floor", "Gather", "Gemm", "Loop", "LRN", "Pow"},
    14: {"Add", "Div", "Mul", "Sub"},
    16: {"Loop"},
    21: {"Transpose"},
    22: {"Dropout", "LSTM"},
    23: {"Squeeze", "Unsqueeze"},
    25: {"Transpose"},
}


def trait(schema: defs.OpSchema) -> str:
    if schema.deprecated:
        return "removed"
    if schema.name == "Dropout":
        return "dropout"
    # The schemas' own flag for non-determinism also marks operators such as If, so it is not the list.
    if "seed" in schema.attributes:
        return "random"
    if schema.name in {"QuantizeLinear", "DequantizeLinear"}:
        return "quantization"
    if schema.name == "Constant":
        return "constant"
    # While `broadcast` was an attribute, only the right operand could be broadcast.
    if schema.name in COMMUTATIVE and "broadcast" not in schema.attributes:
        return "commutative"
    return "plain"


def default_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(default_text, value))
    text = value.decode() if isinstance(value, bytes) else str(np.float32(value) if isinstance(value, float) else value)
    if not re.fullmatch(r"[\w.+-]*", text):
        raise ValueError(f"the table's syntax cannot hold the default {text!r}")
    return text


def attribute_text(attribute: defs.OpSchema.Attribute) -> str:
    kind = onnx.AttributeProto.AttributeType.Value(str(attribute.type).removeprefix("AttrType."))
    text = f"{attribute.name}:{kind}"
    if attribute.default_value.type != onnx.AttributeProto.UNDEFINED:
        return f"{text}={default_text(helper.get_attribute_value(attribute.default_value))}"
    return f"{text}!" if attribute.required else text


def wording(schema: defs.OpSchema) -> list[str]:
    attributes = [schema.attributes[name].description for name in sorted(schema.attributes)]
    ports = [port.description for port in (*schema.inputs, *schema.outputs)]
    return " ".join([schema.doc or "", *attributes, *ports]).split()


def revision(schema: defs.OpSchema, history: list[defs.OpSchema]) -> int:
    """How often its definition has changed in more than its types."""
    return sum(
        wording(old) != wording(new) and new.name not in REWORDED.get(new.since_version, ())
        for old, new in pairwise(history)
        if new.since_version <= schema.since_version
    )


def typed_like(schema: defs.OpSchema) -> int:
    """The first input that has the type of every output, or -1."""
    outputs = {port.type_str for port in schema.outputs}
    alike = (index for index, port in enumerate(schema.inputs) if {port.type_str} == outputs and port.is_homogeneous)
    return next(alike, -1)


def port_types(schema: defs.OpSchema) -> str:
    """For the first output, and then for each input: a number or a letter.

    A number is its one element type. A letter is for the first input that has the same type, and `?` for none.
    """
    allowed = {constraint.type_param_str: constraint.allowed_type_strs for constraint in schema.type_constraints}
    inputs = [port.type_str if port.is_homogeneous else "" for port in schema.inputs]
    words = []
    for port in (*schema.outputs[:1], *schema.inputs):
        first, *others = allowed.get(port.type_str, [port.type_str])
        if first.startswith("tensor(") and not others:
            words.append(str(onnx.TensorProto.DataType.Value(first.removeprefix("tensor(")[:-1].upper())))
        else:
            words.append(chr(ord("a") + inputs.index(port.type_str)) if port.type_str in inputs else "?")
    return " ".join(words)


def facts(schema: defs.OpSchema, history: list[defs.OpSchema]) -> str:
    optional = defs.OpSchema.FormalParameterOption.Optional
    may_omit = sum(1 << index for index, port in enumerate(schema.inputs) if port.option == optional)
    counts = (schema.min_input, schema.max_input, schema.min_output, schema.max_output)
    numbers = ", ".join("many" if count == 2**31 - 1 else str(count) for count in counts)
    attributes = " ".join(attribute_text(schema.attributes[name]) for name in sorted(schema.attributes))
    meaning = sum(step <= schema.since_version for step in REDEFINED.get(schema.name, []))
    versions = f"{meaning}, {revision(schema, history)}"
    return f'{versions}, {trait(schema)}, {numbers}, {may_omit:#x}, {typed_like(schema)}, "{attributes}"'


def histories() -> list[list[defs.OpSchema]]:
    schemas = [schema for schema in defs.get_all_schemas_with_history() if schema.domain in DOMAINS]
    schemas.sort(key=lambda schema: (schema.domain, schema.name, schema.since_version))
    return [list(group) for _, group in groupby(schemas, lambda schema: (schema.domain, schema.name))]


def key(schema: defs.OpSchema) -> str:
    return f'"{schema.domain or "ai.onnx"}", "{schema.name}", {schema.since_version}'


def print_table() -> None:
    print("constexpr std::pair<std::string_view, std::int64_t> newest_opsets[] = {")
    for domain, version in DOMAINS.items():
        print(f'{{"{domain or "ai.onnx"}", {version}}},')
    print("};\nconstexpr Row rows[] = {")
    for history in histories():
        for row, versions in groupby(history, partial(facts, history=history)):
            print(f"{{{key(next(versions))}, {row}}},")
    print("};\nconstexpr TypeRow type_rows[] = {")
    for history in histories():
        for types, versions in groupby(history, port_types):
            print(f'{{{key(next(versions))}, "{types}"}},')
    print("};")


def print_names() -> None:
    for schema, *_ in histories():
        if schema.name != "Constant":
            print(f'CONGRU_DETAIL_OPERATOR({schema.name}, "{schema.domain and schema.domain + "."}")')


def main() -> None:
    print(f"// Generated by tools/generate_operators.py from the schemas of onnx {onnx.__version__}. Do not edit.")
    if sys.argv[1:] == ["names"]:
        print_names()
    else:
        print_table()


if __name__ == "__main__":
    main()
