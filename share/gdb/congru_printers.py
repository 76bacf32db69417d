"""gdb printers for congru's handles and containers. Load them with `source congru_printers.py`."""

from collections.abc import Iterator
from typing import Any

import gdb
import gdb.printing

Children = Iterator[tuple[str, Any]]


def text_at(characters: gdb.Value, size: int) -> str:
    return str(characters.string(encoding="utf-8", errors="backslashreplace", length=size))


class StringPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self.text = value["text_"]

    def display_hint(self) -> str:
        return "string"

    def to_string(self) -> str:
        return text_at(self.text["characters"], int(self.text["size"])) if self.text else ""


class RefPrinter:
    """Shows the fields of the node's real type, which its NodeType names."""

    def __init__(self, value: gdb.Value) -> None:
        self.node = value["node_"]

    def real_node(self) -> gdb.Value:
        name = self.node["congru_header_"]["type"]["cpp_name"]["_M_dataplus"]["_M_p"].string()
        real_type = gdb.lookup_type(name or "congru::Node")
        return self.node.reinterpret_cast(real_type.pointer()).dereference()

    def to_string(self) -> str:
        return f"{self.real_node().type} at {int(self.node):#x}" if self.node else "null"

    def children(self) -> Children:
        return self.fields_of(self.real_node()) if self.node else iter(())

    def fields_of(self, node: gdb.Value) -> Children:
        for field in node.type.fields():
            if field.is_base_class and field.name != "congru::Node":
                yield from self.fields_of(node[field])
            elif not field.is_base_class and hasattr(field, "bitpos"):
                yield field.name, node[field]


class ArrayPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self.size = int(value["size_"])
        self.first = (value["block_"]["block_"] + 1).cast(value.type.strip_typedefs().template_argument(0).pointer())

    def display_hint(self) -> str:
        return "array"

    def to_string(self) -> str:
        return f"Array of {self.size}"

    def children(self) -> Children:
        return ((f"[{index}]", self.first[index]) for index in range(self.size))


class SetPrinter:
    PAGE_ENTRIES = 512

    def __init__(self, value: gdb.Value) -> None:
        self.store = value["store_"]["block_"]

    def entries(self) -> Iterator[gdb.Value]:
        store = self.store
        pointer = store.type.target().template_argument(0).pointer()
        for position in range(int(store["first"]), int(store["end"])) if store else ():
            if not store["shift"]:
                block, index, is_live = store, position, store["tags"][position]
            else:
                block, index = store["pages"][position // self.PAGE_ENTRIES]["block_"], position % self.PAGE_ENTRIES
                is_live = int(block["live"][index // 64]) >> index % 64 & 1
            if is_live:
                yield (block + 1).cast(pointer)[index]

    def display_hint(self) -> str:
        return "array"

    def to_string(self) -> str:
        return f"{type(self).__name__.removesuffix('Printer')} of {self.store['size'] if self.store else 0}"

    def children(self) -> Children:
        return ((f"[{index}]", entry) for index, entry in enumerate(self.entries()))


class MapPrinter(SetPrinter):
    def display_hint(self) -> str:
        return "map"

    def children(self) -> Children:
        return (
            (f"{half} {index}", entry[half])
            for index, entry in enumerate(self.entries())
            for half in ("first", "second")
        )


printers = gdb.printing.RegexpCollectionPrettyPrinter("congru")
printers.add_printer("String", "^congru::String$", StringPrinter)
for name, printer in {"Ref": RefPrinter, "Array": ArrayPrinter, "Map": MapPrinter, "Set": SetPrinter}.items():
    printers.add_printer(name, f"^congru::{name}<.*>$", printer)
gdb.printing.register_pretty_printer(None, printers, replace=True)
