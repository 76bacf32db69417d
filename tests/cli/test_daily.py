"""Folders, pipes, git, and lists of digests."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import CONGRU, ROOT, changes, digest, model, noise, refusal, report, run, save, tied
from safetensors.numpy import save_file
from test_gguf import write


def checkpoint(path, **weights):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    save_file(weights, path)
    return path


def shell(command, expect=0):
    environment = os.environ | {"PATH": f"{CONGRU.parent}:{os.environ['PATH']}", "GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["bash", "-ec", command], capture_output=True, text=True, env=environment)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_a_sharded_snapshot_is_one_model_and_its_index_decides():
    a, b = noise(4), noise(4, seed=1)
    checkpoint("snapshot/base.safetensors", a=a, b=b + 1)
    checkpoint("snapshot/overlay.safetensors", b=b)
    checkpoint("snapshot/.cache/hidden.safetensors", b=b)
    for name, text in {
        "model.safetensors.index.json": {"weight_map": {"a": "./base.safetensors", "b": "overlay.safetensors"}},
        "pytorch_model.bin.index.json": {"weight_map": {"a": "absent.bin"}},
        "config.json": {},
    }.items():
        Path("snapshot", name).write_text(json.dumps(text))
    assert run("hash", "snapshot").stdout == f"{digest(checkpoint('one.safetensors', a=a, b=b))}  snapshot\n"
    assert shell("congru hash snapshot | congru hash --check -") == "snapshot: OK\n"


def test_folders_of_several():
    for folder, value in (("a", 1), ("b", 2)):
        checkpoint(f"{folder}/same.safetensors", w=noise(4))
        checkpoint(f"{folder}/text/model.safetensors", w=np.float32([value]))
        checkpoint(f"{folder}/only_{folder}.safetensors", w=noise(4))
    assert (
        [one["file"] for one in report("hash", "a")]
        == [one["file"] for one in report("stats", "a")]
        == ["a/only_a.safetensors", "a/same.safetensors", "a/text/model.safetensors"]
    )
    found = report("diff", "a", "b", expect=1)
    assert [[change["change"] for change in one["changes"]] for one in found["models"]] == [
        ["removed"],
        ["added"],
        [],
        ["changed"],
    ]
    assert run("diff", "-q", "a", "b", expect=1).stdout == run("diff", "-q", "a", "a").stdout == ""
    assert changes("b/same.safetensors", "a") == []
    assert "only_a.safetensors, same.safetensors, text/model.safetensors" in refusal(
        "diff", "b/only_b.safetensors", "a"
    )


def folders(*models):
    for folder in "ab":
        for name in models:
            checkpoint(f"{folder}/{name}.safetensors", w=noise(4))


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def other_files(*flags):
    found = report("diff", "a", "b", *flags, expect=None)
    listed = [(one["change"], one["name"]) for diff in found.get("models", [found]) for one in diff["changes"]]
    assert found["same"] == (not listed) and run("diff", "a", "b", *flags, expect=1 if listed else 0).stderr == ""
    return listed


@pytest.mark.parametrize("models", [["model"], ["unet/model", "vae/model"]])
@pytest.mark.parametrize("name", ["adapter_config.json", "text/merges.txt", "model.bin", "license-plates.txt", "code"])
def test_a_file_that_is_not_read_counts(models, name):
    folders(*models)
    put(f"a/{name}", "8")
    assert other_files() == [("removed", name)]
    put(f"b/{name}", "8")
    assert other_files() == []
    put(f"b/{name}", "9")
    assert other_files() == [("changed", name)] and f"~ {name}" in run("diff", "a", "b", expect=1).stdout
    assert other_files("--ignore", name) == []
    Path("a", name).unlink()
    assert other_files() == [("added", name)]


def test_documentation_pictures_and_hidden_files_do_not_count():
    folders("model")
    for name in ["README.md", "LICENSE", "LICENSE-MIT", "Notice.txt", "img/loss.PNG", ".gitattributes", ".cache/x"]:
        put(f"a/{name}", "1")
    assert other_files() == []


def test_how_a_model_is_stored_makes_no_other_file():
    tensors = {f"w{i}": noise(4, seed=i) for i in range(3)}
    save(tied(), "a/m.onnx", data="weights.bin")
    save(tied(), "b/m.onnx", data="m.data")
    write("a/m.gguf", tensors)
    write("b/m.gguf", tensors, split_max_tensors=1)
    assert other_files() == []
    put("b/weights.bin", "left over")
    assert other_files() == [("changed", "weights.bin")]


def test_a_model_that_finds_no_partner_is_another_file():
    checkpoint("a/model.safetensors", w=noise(4))
    checkpoint("b/full/model.safetensors", w=noise(4))
    checkpoint("b/adapter.safetensors", w=noise(4))
    assert other_files() == [("added", "adapter.safetensors")]


def test_an_export_may_lack_the_other_files_of_its_checkpoint():
    checkpoint("a/model.safetensors", w=noise(4))
    save(model("g (float[4] x) => (float[4] y) {y=Add(x,w)}", w=noise(4)), "b/model.onnx")
    put("a/vocab.txt", "1")
    assert report("diff", "a", "b")["uncounted"] == ["vocab.txt"]
    put("b/vocab.txt", "2")
    assert other_files() == [("changed", "vocab.txt")]


def test_a_shard_that_the_index_does_not_name_is_passed_over():
    for folder in "ab":
        checkpoint(f"{folder}/model-00001-of-00001.safetensors", w=noise(4))
        put(f"{folder}/model.safetensors.index.json", '{"weight_map": {"w": "model-00001-of-00001.safetensors"}}')
    checkpoint("b/model-00001-of-00002.safetensors", w=noise(5))
    assert digest("a") == digest("b") and other_files() == [("added", "model-00001-of-00002.safetensors")]
    checkpoint("b/deeper/model-00001-of-00002.safetensors", w=noise(5))
    assert "no index" in refusal("hash", "b")


def test_a_folder_with_a_broken_link_is_not_taken_for_a_smaller_one():
    checkpoint("d/a.safetensors", w=noise(4))
    Path("d/b.safetensors").symlink_to("absent")
    assert "d/b.safetensors" in run("hash", "d", expect=2).stderr
    folders("model")
    put("a/config.json", "")
    Path("b/config.json").symlink_to("absent")
    assert "b/config.json" in refusal("diff", "a", "b")


def test_a_checkpoint_against_the_parts_of_its_export():
    weights = {name: noise(32, 32, seed=i) for i, name in enumerate(["enc", "dec", "shared"])}
    text = "g (float[1,32] x) => (float[1,32] y) {a=MatMul(x,p) y=MatMul(a,q)}"
    for part in ("enc", "dec"):
        save(model(text, p=weights[part].T.copy(), q=weights["shared"]), f"export/{part}.onnx")
    assert changes(checkpoint("m.safetensors", **weights), "export") == changes("export", "m.safetensors") == []
    assert [one["name"] for one in changes(checkpoint("more.safetensors", **weights, head=noise(5)), "export")] == [
        "head"
    ]
    del weights["dec"]
    assert [one["part"] for one in changes(checkpoint("less.safetensors", **weights), "export")] == [
        "not from the checkpoint"
    ]


def test_pipes():
    for path in (
        save(tied()),
        checkpoint("m.safetensors", w=noise(900, 900)),
        write("m.gguf", {"w": noise(4)}),
        ROOT / "examples/kernels/matmul.loops",
    ):
        assert shell(f"cat {path} | congru hash -") == f"{digest(path)}  -\n"
        shell(f"congru diff -q <(cat {path}) - < {path}")
    shell(f"cat {save(tied())} | congru dedup - -o out.onnx")
    assert digest("out.onnx") == digest(save(tied()))
    assert "a pipe has no folder" in shell(f"cat {save(tied(), 'e.onnx', data='w.bin')} | congru hash -", 2)
    assert "stdout" in refusal("dedup", "out.onnx", "-o", "-") and not Path("-").exists()


def test_git():
    recipe = "\n".join(line.strip() for line in run("git-diff", "--help").stdout.partition("Examples:")[2].splitlines())
    for i, name in enumerate(["changed", "-deleted", "old name", "broken"]):
        checkpoint(f"{name}.safetensors", kept=noise(500, seed=i), tuned=np.float32([1]))
    save(tied(), "outside.onnx", data="w.bin")
    shell(f"git init -q; {recipe}\ngit add .; git -c user.name=t -c user.email=t@example.com commit -qm first")
    checkpoint("changed.safetensors", kept=noise(500), tuned=np.float32([2]))
    checkpoint("added.safetensors", w=noise(3))
    Path("broken.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    Path("-deleted.safetensors").unlink()
    Path("old name.safetensors").rename("new name.safetensors")
    edited = tied()
    edited.graph.output[0].name = edited.graph.node[-1].output[0] = "renamed"
    save(edited, "outside.onnx", data="w2.bin")
    said = shell("git add .; git diff --cached -- '*.safetensors' '*.onnx'")
    for part in (
        "a/-deleted.safetensors was removed",
        "b/added.safetensors was added: ",
        "cannot compare b/broken.safetensors: this is a Git LFS pointer",
        "tuned: [1.0] -> [2.0]",
        "a/old name.safetensors and b/new name.safetensors are the same",
        "without the external data:\na/outside.onnx and b/outside.onnx differ",
    ):
        assert part in said, said


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("scale={1}", "scale={2}", "scale: 1.0 -> 2.0"),
        ("value_floats=[1.0]", "value_floats=[3.0]", "[1.0] -> [3.0]"),
        ("Sub(a,p) c=Div(b,q)", "Sub(a,p) c=Div(b,p)", "a/m.onnx and b/m.onnx differ"),
        ("", "", "without the external data: no change"),
    ],
)
def test_git_sees_all_that_is_inline_beside_external_data(old, new, shown):
    text = """g (float[4] x) => (float[4] y) <float scale={1}> {
        k=Constant<value_floats=[1.0]>() a=Mul(x,scale) b=Sub(a,p) c=Div(b,q) d=Reshape(c,shape) y=Add(d,k)}"""
    for name, version in (("1.onnx", text), ("2.onnx", text.replace(old, new))):
        save(model(version, p=noise(4), q=noise(4, seed=1), shape=np.int64([4])), name, data="m.data")
    Path("m.data").unlink()
    assert shown in run("git-diff", "m.onnx", "1.onnx", "1" * 40, "100644", "2.onnx", "2" * 40, "100644").stdout


def test_a_list_says_or_is_told_its_form():
    path = save(model("g (float[4] x) => (float[4] y) {y=Add(x,p)}", p=noise(4)), "a (1) = b.onnx")
    tagged = "".join(run("hash", "--tag", *form, path).stdout for form in ([], ["--structure"], ["--weights"]))
    assert tagged.startswith(f"CONGRU ({path}) = {digest(path)}\nCONGRU-STRUCTURE (")
    assert run("hash", "--check", "-", input=f"{tagged}SHA256 ({path}) = {digest(path)}").stdout.count("OK") == 4
    for listed, cause in (
        (run("hash", "--weights", path).stdout, "--weights"),
        (shell("sha256sum --tag *.onnx"), "sha256sum"),
    ):
        assert cause in run("hash", "--check", "-", input=listed, expect=1).stdout
    assert run("hash", "--check", "-", input=f"{'0' * 64}  {path}", expect=1).stdout == f"{path}: FAILED\n"


def test_a_tensor_has_one_digest_in_every_format():
    w = noise(4, 4)
    files = [
        checkpoint("m.safetensors", a=w),
        write("m.gguf", {"b": w}),
        save(model("g (float[4] x) => (float[4] y) {y=MatMul(x,c)}", c=w)),
        checkpoint("t.safetensors", a=w.T.copy()),
    ]
    digests = [tensor["digest"] for one in report("hash", "--tensors", *files) for tensor in one["tensors"]]
    assert digests[0] == digests[1] == digests[2] != digests[3]
    assert run("hash", "--tensors", files[0]).stdout == f"{digests[0]}  m.safetensors  a  f32[4,4]\n"


@pytest.mark.parametrize(
    ("name", "reader"), [("w.npz", "numpy.load"), ("w.pt", "torch.load"), ("pytorch_model.bin", "torch.load")]
)
def test_a_python_file_gets_the_line_that_reads_it(name, reader):
    Path("d").mkdir()
    with open(f"d/{name}", "wb") as file:
        np.savez(file, w=noise(3))
    assert all(f'congru.models.stats({reader}("d/{name}"' in refusal("stats", path) for path in ("d", f"d/{name}"))


def test_links_to_folders_are_followed_once():
    for folder, value in (("a", 1), ("b", 2)):
        checkpoint(f"{folder}/model.safetensors", w=noise(4))
        checkpoint(f"store/{folder}/model.safetensors", w=np.float32([value]))
        Path(folder, "text").symlink_to(f"../store/{folder}")
        Path("store", folder, "back").symlink_to(f"../../{folder}")
        Path(folder, "up").symlink_to("..")
    assert [one["same"] for one in report("diff", "a", "b", expect=1)["models"]] == [True, False]


def test_a_sharded_model_is_paired_with_its_whole_and_a_stray_shard_is_no_model():
    for folder in "ab":
        checkpoint(f"{folder}/vae.safetensors", w=noise(4))
    checkpoint("a/unet.safetensors", w=noise(5))
    checkpoint("b/unet-00001-of-00001.safetensors", w=noise(5))
    assert "no index" in refusal("hash", "b")
    Path("b/unet.safetensors.index.json").write_text('{"weight_map": {"w": "unet-00001-of-00001.safetensors"}}')
    run("diff", "a", "b")


def test_a_quantised_copy_is_no_part_of_an_export():
    w, bias = noise(32, 32), noise(32)
    save(model("g (float[1,32] x) => (float[1,32] y) {y=MatMul(x,w)}", w=w), "export/model.onnx")
    text = "g (float[1,32] x) => (float[1,32] y) <float s={1}> {w=DequantizeLinear(q,s) a=MatMul(x,w) y=Add(a,bias)}"
    save(model(text, q=w.astype("b"), bias=bias), "export/model_int8.onnx")
    found = report("diff", checkpoint("m.safetensors", w=w, bias=bias), "export", expect=1)
    assert found["quantised_copies"] == ["export/model_int8.onnx"] and [one["name"] for one in found["changes"]] == [
        "bias"
    ]
