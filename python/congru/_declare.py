"""Declaring a class as a node type."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import sys
import threading
import typing
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from . import _native
from ._annotations import Layout, comparable, evaluated, is_node_class, layout_of, text_of
from ._node import Node, dataclass_transform  # type: ignore[attr-defined]
from ._roles import Roles, line_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

C = TypeVar("C", bound=type[Node])
T = TypeVar("T", bound=type)


class Declaration(NamedTuple):
    name: str
    identity: str
    roles: Roles


declarations: dict[type, Declaration] = {}
waiting: dict[type, Mapping[str, Any]] = {}  # For a name that is defined later, with the local names around each.
finished: dict[str, tuple[type, Any]] = {}  # By name: the latest class, and all that its type depends on.
bound_in_cpp: set[type] = set()
lock = threading.RLock()


def own_annotations(cls: type, local_names: Mapping[str, Any]) -> dict[str, Any]:
    names = {**getattr(sys.modules.get(cls.__module__), "__dict__", {}), **local_names, cls.__name__: cls}
    hints = {name: evaluated(hint, names) for name, hint in inspect.get_annotations(cls).items()}
    no_fields = (typing.ClassVar, dataclasses.KW_ONLY)  # The second tells a type checker that a field is carried.
    return {name: hint for name, hint in hints.items() if (typing.get_origin(hint) or hint) not in no_fields}


def field_layout(name: str, annotation: Any) -> Layout:
    try:
        return layout_of(annotation)
    except TypeError as error:
        raise TypeError(f"its field {name!r}: {error}") from None


def code_of(method: Any) -> object:
    """Old nodes hold what the old method said, so they are kept only if it is the same."""
    code = getattr(method, "__code__", None)
    return (code.co_code, code.co_names, [it for it in code.co_consts if not inspect.iscode(it)]) if code else method


def declare(cls: type, local_names: Mapping[str, Any]) -> None:
    lineage = [base for base in reversed(cls.__mro__) if is_node_class(base) and base not in bound_in_cpp]
    annotations: dict[str, Any] = {}
    written: dict[str, Any] = {}
    for base in lineage:
        annotations |= own_annotations(base, local_names)
        written |= vars(base).get("_as_written", {})
    if hidden := {"__init__", "__new__", "__post_init__"} & set(written):
        raise TypeError(f"it cannot have {hidden.pop()}; use check, canonicalize or a classmethod")
    fields = [
        (name, field_layout(name, annotation), text_of(annotation), (written[name],) if name in written else ())
        for name, annotation in annotations.items()
    ]
    declared = [declarations[base] for base in lineage if base in declarations]
    identity = next((each.identity for each in reversed(declared) if each.identity != "node"), "node")
    name, line = declared[-1].name, line_of(list(annotations), [each.roles for each in declared])
    hooks = [hasattr(cls, "check"), *(code_of(getattr(cls, hook, None)) for hook in ("canonicalize", "commutes"))]
    essence = comparable(
        (cls, identity, line, *hooks, *((field, layout, repr(default)) for field, layout, _, default in fields))
    )

    old, old_essence = finished.get(name, (cls, None))
    if (old.__module__, old.__qualname__) != (cls.__module__, cls.__qualname__):
        raise TypeError(f"{name!r} is the name of {old.__module__}.{old.__qualname__} already")
    if essence == old_essence:
        _native.succeed(cls, old, fields)
    else:
        _native.declare(cls, name, identity, fields, line)
    finished[name] = cls, essence


def finish(cls: type) -> None:
    """Declares a class that was waiting. An abstract one is a TypeError."""
    with lock:
        if cls not in declarations and cls not in bound_in_cpp:
            raise TypeError(f"{cls.__name__} is abstract; @congru.node declares a class")
        if cls not in waiting:
            return
        try:
            declare(cls, waiting[cls])
        except NameError:
            raise
        except Exception as error:
            del waiting[cls], declarations[cls]
            cause = "a struct contains itself; make it a node" if isinstance(error, RecursionError) else error
            raise TypeError(f"cannot declare {cls.__name__}: {cause}") from None
        del waiting[cls]


def finish_all() -> None:
    for cls in list(waiting):
        with contextlib.suppress(NameError):  # It matters only if a node of it is needed, and that error says so.
            finish(cls)


def decorator(name: str, identity: str, roles: Roles) -> Callable[[C], C]:
    if not isinstance(name, str):
        raise TypeError(f'a declaration needs a name, as in @congru.{identity}("calc.Add")')

    def decorate(cls: C) -> C:
        if not is_node_class(cls) or cls in declarations:
            raise TypeError(f"{cls.__name__} must derive from congru.Node, and be declared once")
        with lock:
            declarations[cls], waiting[cls] = Declaration(name, identity, roles), Later(sys._getframe(1))
            with contextlib.suppress(NameError):
                finish(cls)
        return cls

    return decorate


class Later(Mapping[str, Any]):
    """The names that a frame has when they are asked for."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __getitem__(self, name: str) -> Any:
        return self.frame.f_locals[name]

    def __iter__(self) -> Any:
        return iter(list(self.frame.f_locals))

    def __len__(self) -> int:
        return len(self.frame.f_locals)


def node(name: str, /, **roles: Unpack[Roles]) -> Callable[[C], C]:
    """Declares a class as a node type. Its annotations are its fields, after those of its bases."""
    return decorator(name, "node", roles)


def variable(name: str, /, **roles: Unpack[Roles]) -> Callable[[C], C]:
    """The same, for a node that equals itself, and one that is bound at the corresponding place."""
    return decorator(name, "variable", roles)


def distinct(name: str, /, **roles: Unpack[Roles]) -> Callable[[C], C]:
    """The same, for a node that equals only itself."""
    return decorator(name, "distinct", roles)


def default_of(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def struct_layout(cls: Any, local_names: Mapping[str, Any]) -> Layout:
    """It has the fields of the dataclass, and so those of its bases, with their roles."""
    lineage = [base for base in reversed(cls.__mro__) if "__dataclass_fields__" in vars(base)]
    annotations: dict[str, Any] = {}
    for base in lineage:
        annotations |= own_annotations(base, vars(base).get("_congru_names", local_names))
    fields = dataclasses.fields(cls)
    if hidden := [field.name for field in fields if not field.init]:
        raise TypeError(f"the struct {cls.__name__} must take its field {hidden[0]!r} when it is made")
    parts = tuple((field.name, field_layout(field.name, annotations[field.name])) for field in fields)
    roles = [base._congru_roles for base in lineage if "_congru_roles" in vars(base)]
    defaults = {field.name: it for field in fields if (it := default_of(field)) is not dataclasses.MISSING}
    return "struct", cls, line_of([field.name for field in fields], roles), parts, defaults


@dataclass_transform(frozen_default=True)
def struct(**roles: Unpack[Roles]) -> Callable[[T], T]:
    """Makes a frozen dataclass that can be a field, as `CONGRU_FIELDS` does."""

    def decorate(cls: Any) -> Any:
        if hooks := {"__post_init__", "check", "canonicalize"} & set(dir(cls)):
            raise TypeError(f"the struct {cls.__name__} cannot have {hooks.pop()}; put that in the node that holds it")
        cls._congru_roles, cls._congru_names = roles, Later(sys._getframe(1))
        cls._congru_layout = staticmethod(lambda: struct_layout(cls, cls._congru_names))
        return dataclasses.dataclass(frozen=True)(cls)

    return decorate


def cpp_class(name: str) -> Callable[[C], C]:
    """Makes a class stand for a C++ type, so that it can have methods. It derives from `cpp_base(name)`."""

    def decorate(cls: C) -> C:
        _native.bind(cls, name)
        bound_in_cpp.add(cls)
        return cls

    return decorate
