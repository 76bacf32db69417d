"""Edits to a model: some that cannot change a result, and some that are exactly one change."""

from collections import Counter

import numpy as np
import onnx
from harness import graphs, nodes
from onnx import AttributeProto, helper, numpy_helper

COMMUTATIVE = {"Add", "Mul", "And", "Or", "Xor", "Equal"}


def opset(proto):
    return max((entry.version for entry in proto.opset_import if entry.domain in ("", "ai.onnx")), default=0)


def proper_graphs(proto):
    return [graph for graph in graphs(proto) if isinstance(graph, onnx.GraphProto)]


def declared(graph):
    return [tensor.name for tensor in graph.initializer] + [name for node in graph.node for name in node.output if name]


def declares_a_name_twice(proto):
    return any(count > 1 for graph in proper_graphs(proto) for count in Counter(declared(graph)).values())


def replace(repeated, items):
    items = list(items)
    del repeated[:]
    repeated.extend(items)


def rename(proto, _random=None):
    if proto.training_info or any(node.op_type == "Gradient" for node in nodes(proto)):
        return
    public = {"", *(port.name for port in [*proto.graph.input, *proto.graph.output])}
    # An unknown operator may know the inputs and outputs of its subgraphs by name.
    foreign = [attribute.g for node in nodes(proto) if node.domain for attribute in node.attribute]
    public |= {port.name for graph in foreign for port in [*graph.input, *graph.output]}
    own = {name for graph in proper_graphs(proto) for name in declared(graph) + [port.name for port in graph.input]}
    names = {name: f"v{index}" for index, name in enumerate(sorted(own - public, reverse=True))}
    names = {old: new + "'" * (new in public) for old, new in names.items()}
    for graph in graphs(proto):
        is_function = isinstance(graph, onnx.FunctionProto)
        for listed in [side for node in graph.node for side in (node.input, node.output)] + (
            [graph.input, graph.output] if is_function else []
        ):
            listed[:] = [names.get(name, name) for name in listed]
        for named in [*graph.value_info, *([] if is_function else [*graph.input, *graph.output, *graph.initializer])]:
            named.name = names.get(named.name, named.name)
        for node in graph.node:
            node.name += "renamed"


def shuffle(proto, random):
    if declares_a_name_twice(proto):  # Then the order says which declaration is meant.
        return
    for graph in reversed(proper_graphs(proto)):
        for repeated in (graph.node, graph.initializer):
            replace(repeated, random.sample(list(repeated), len(repeated)))
    for node in nodes(proto):
        node.attribute.sort(key=lambda _: random.random())


def swap_operands(proto, _random):
    for node in nodes(proto):
        if node.op_type in COMMUTATIVE and not node.domain and opset(proto) >= 7:
            node.input.reverse()


def change_storage(proto, _random):
    for graph in proper_graphs(proto):
        for tensor in graph.initializer:
            values = numpy_helper.to_array(tensor)
            is_typed_next = tensor.HasField("raw_data") and values.size < 5000 and values.dtype.kind in "iub"
            tensor.CopyFrom(
                helper.make_tensor(tensor.name, tensor.data_type, values.shape, values.ravel().tolist())
                if is_typed_next
                else numpy_helper.from_array(values, tensor.name)
            )
    for node in list(proto.graph.node):
        if node.op_type == "Constant" and node.attribute[0].HasField("t") and not declares_a_name_twice(proto):
            proto.graph.initializer.append(node.attribute[0].t)
            proto.graph.initializer[-1].name = node.output[0]
            proto.graph.node.remove(node)


def edit_metadata(proto, _random):
    proto.producer_name = proto.doc_string = proto.graph.name = "edited"
    proto.metadata_props.add(key="edited", value="yes")
    del proto.graph.value_info[:]
    for node in nodes(proto):
        node.doc_string = "edited"


HARMLESS = [rename, shuffle, swap_operands, change_storage, edit_metadata]


# Each of these returns the subject of its change, or None if the model has no place for it.


def flip_weight_bit(proto, random):
    tensors = [tensor for graph in proper_graphs(proto) for tensor in graph.initializer]
    tensors += [a.t for node in nodes(proto) if node.op_type == "Constant" for a in node.attribute if a.HasField("t")]
    tensors = [tensor for tensor in tensors if tensor.data_type != onnx.TensorProto.STRING and np.prod(tensor.dims) > 0]
    if not tensors:
        return None
    tensor = random.choice(tensors)
    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
    data = bytearray(tensor.raw_data)
    data[random.randrange(len(data))] ^= 1
    tensor.raw_data = bytes(data)
    return "weight"


def change_attribute(proto, random):
    attributes = [a for node in nodes(proto) if node.op_type != "Constant" for a in node.attribute]
    attributes = [
        a
        for a in attributes
        if not a.ref_attr_name and (a.type in (AttributeProto.INT, AttributeProto.FLOAT) or a.ints)
    ]
    if not attributes:
        return None
    attribute = random.choice(attributes)
    if attribute.type == AttributeProto.INT:
        attribute.i += 77
    elif attribute.type == AttributeProto.FLOAT:
        attribute.f = 77 if abs(attribute.f) > 100 else attribute.f + 0.77
    else:
        attribute.ints[0] += 77
    return "attribute"


def operands(proto):
    return [
        (graph, node, index)
        for graph in proper_graphs(proto)
        for node in graph.node
        for index, name in enumerate(node.input)
        if name
    ]


def insert_node(proto, random):
    if not operands(proto) or not opset(proto):
        return None
    graph, node, index = random.choice(operands(proto))
    inserted = helper.make_node("Softsign", [node.input[index]], ["inserted"])
    node.input[index] = "inserted"
    graph.node.insert(next(i for i, other in enumerate(graph.node) if "inserted" in other.input), inserted)
    return "node"


ONE_CHANGE = [flip_weight_bit, change_attribute, insert_node]


# These change the hash, but may be several changes.


def change_edge(proto, random):
    if not operands(proto):
        return None
    _, node, index = random.choice(operands(proto))
    node.input[index] = ""
    return "edge"


def change_dimension(proto, random):
    dimensions = [d for port in [*proto.graph.input, *proto.graph.output] for d in port.type.tensor_type.shape.dim]
    if not dimensions:
        return None
    random.choice(dimensions).dim_value += 77
    return "interface"


def change_opset(proto, random):
    random.choice(proto.opset_import).version += 1
    return "interface"


OTHER_CHANGES = [change_edge, change_dimension, change_opset]
