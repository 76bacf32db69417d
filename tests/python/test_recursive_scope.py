import pickle

import congru


@congru.variable("recursive.Name", ignored=["text"])
class Name(congru.Node):
    text: str


@congru.struct(defines=["name"])
class Alias:
    name: Name
    target: Name


@congru.node("recursive.Aliases", recursive_scope=["aliases"])
class Aliases(congru.Node):
    aliases: list[Alias]


def aliases(*targets):
    names = [Name(str(index)) for index in range(len(targets))]
    return Aliases([Alias(name, names[target]) for name, target in zip(names, targets, strict=True)])


def test_a_name_may_be_used_before_its_definition():
    assert congru.free_variables(aliases(1, 2, 0)) == ()
    assert aliases(1, 2, 0) == aliases(1, 2, 0) != aliases(2, 2, 0)
    assert pickle.loads(pickle.dumps(aliases(1, 2, 0))) == aliases(1, 2, 0)
