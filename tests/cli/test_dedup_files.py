"""External data, several models at once, and what a failure leaves behind."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import BUILD, CONGRU, IO, ROOT, digest, model, noise, refusal, report, run, save, snapshot, tied
from judge import dedup, outputs, passes_checker

WITHOUT_LEAK_CHECK = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}  # It cannot run under strace.


def ranges(path):
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    entries = {t.name: {e.key: e.value for e in t.external_data} for t in tensors if t.external_data}
    return {name: (e["location"], int(e["offset"]), int(e["length"])) for name, e in entries.items()}


def test_external_stays_external_and_equal_bytes_share_an_aligned_range():
    proto = tied()
    proto.graph.initializer.extend(
        model(IO + "{}", tiny=noise(3), flat=noise(4, 512).ravel(), last=noise(2000)).graph.initializer
    )
    dedup(save(proto, data="weights.bin"))
    assert ranges("once/in.onnx") == {
        "p": ("in.onnx.data", 0, 8192),
        "r": ("in.onnx.data", 8192, 8192),
        "tiny": ("in.onnx.data", 16384, 12),
        "flat": ("in.onnx.data", 0, 8192),
        "last": ("in.onnx.data", 20480, 8000),
    }


def test_an_inline_shape_is_not_replaced_by_an_external_twin():
    proto = model(IO + "{s=Constant<value_ints=[4]>() y=Reshape(x,s)}", four=np.int64([4]))
    assert dedup(save(proto, data="w.bin"))[1]["left_alone"][0]["reason"] == "external_twin"


def test_with_nothing_to_merge_the_data_is_copied_as_it_is():
    Path("a/sub").mkdir(parents=True)
    source = save(model(IO + "{y=Add(x,p)}", p=noise(4)), "a/m.onnx", data="sub/w.bin")
    run("dedup", source, "-o", "b/")
    assert list(snapshot("b").values()) == list(snapshot("a").values())

    Path("b/sub/w.bin").write_text("someone else's")
    run("dedup", source, "-o", "b/")
    assert Path("b/sub/w.bin").read_text() == "someone else's"
    assert outputs("b/m.onnx") == outputs(source)


def test_no_file_is_removed_and_no_data_is_replaced():
    Path("out.onnx.data").write_text("not ours")
    previous = []
    for seed in (1, 2, 3):
        source = save(tied(seed), data="w.bin")
        before = snapshot()
        found = report("dedup", source, "-o", "out.onnx")
        assert found["data_files"] == [f"out.onnx.{seed}.data"] and outputs("out.onnx") == outputs(source)
        assert found["unused_data"] == [{"file": name, "bytes": 16384} for name in previous]
        assert all(snapshot()[name] == content for name, content in before.items() if name != "out.onnx")
        previous = found["data_files"]
    assert report("dedup", source, "-o", "out.onnx")["data_files"] == previous
    assert "overwrite a file that an input needs" in refusal("dedup", source, "-o", "w.bin")
    kernel = ROOT / "examples/kernels/matmul.loops"
    for other in (save(tied(), "other.onnx"), kernel):
        assert "may be a model's data" in refusal("dedup", other, "-o", "w.bin")


LOOKALIKES = {
    "noise": noise(64).tobytes(),
    "protobuf": b"\x08" * 64,
    "an empty graph": b"\x08\x01\x3a\x00",
    "one byte repeated": b"\x3a" * 60,
    "a graph and an opset": b"\x08\x08\x3a\x02\x62\x00\x42\x02\x10\x11",
    "the start of a model": tied().SerializeToString()[:200],
    "the start of a kernel": b"kernel k(",
}


@pytest.mark.parametrize("name", ["data.onnx", "data.ONNX", "data.loops", "data"])
@pytest.mark.parametrize("content", LOOKALIKES)
def test_a_data_file_is_not_replaced_whatever_it_looks_like(name, content):
    save(model(IO + "{y=Relu(x)}", w=np.frombuffer(LOOKALIKES[content], "uint8")), "owner.onnx", data=name)
    source = save(tied(), data="w.bin")
    before = snapshot()
    for other in (source, ROOT / "examples/kernels/matmul.loops"):
        assert f"{name}: it does not read as a" in refusal("dedup", other, "-o", name)
    done = subprocess.run([BUILD / "bin/onnx_optimiser", source, name], capture_output=True, text=True, check=False)
    assert done.returncode != 0 and "may be a model's data" in done.stderr
    assert snapshot() == before


def test_a_model_of_any_name_and_an_empty_file_are_replaced():
    source = save(tied())
    Path("empty").touch()
    for target in ("empty", save(tied(1), "model.bin")):
        run("dedup", source, "-o", target)
        assert digest(target) == digest(source)


def test_the_saving_in_place_is_true_of_the_folder():
    source = save(tied(), data="w.bin")
    before = sum(map(len, snapshot().values()))
    assert report("dedup", source, "--dry-run")["bytes_after"] < before
    assert "no longer used: w.bin (24.6 kB)" in run("dedup", source, "-o", source, "--dry-run").stdout
    found = report("dedup", source, "-o", source)
    assert (found["bytes_before"], found["bytes_after"]) == (before, sum(map(len, snapshot().values())))


# What each kind of file system answers. Without /proc, the command does without unnamed files.
NO_UNNAMED_FILES, NO_LINKS, NO_SAFE_RENAME = "/access:error=ENOENT", "linkat:error=EPERM", "renameat2:error=EINVAL"
MOUNTS = {
    "ext4": [],
    "NFS": [NO_UNNAMED_FILES, NO_SAFE_RENAME],
    "FAT": [NO_UNNAMED_FILES, NO_LINKS],
    "FUSE": [NO_UNNAMED_FILES, NO_LINKS, NO_SAFE_RENAME],
    "FUSE with unnamed files": [NO_LINKS, NO_SAFE_RENAME],
}


def under_strace(faults, *arguments, log=os.devnull):
    calls = ",".join(fault.partition(":")[0] for fault in faults) or "none"
    return ["strace", "-f", "-o", log, "-e", f"trace={calls}", *(f"--inject={f}" for f in faults), CONGRU, *arguments]


def with_faults(faults, *arguments):
    command = under_strace(faults, *arguments)
    return subprocess.run(command, capture_output=True, text=True, check=False, env=WITHOUT_LEAK_CHECK)


@contextmanager
def stopped_after(call, nth, faults, *arguments):
    """Keeps the command stopped after its nth such call for as long as the block lasts, and then lets it end."""
    log = Path("trace")
    log.touch()
    command = under_strace([f"{call}:signal=STOP:when={nth}", *faults], *arguments, log=log)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=WITHOUT_LEAK_CHECK) as process:
        while not (stop := re.search(r"(\d+) +--- stopped by SIGSTOP", log.read_text())):
            assert process.poll() is None
            time.sleep(0.01)
        try:
            yield process
        finally:
            os.kill(int(stop[1]), signal.SIGCONT)
            process.complaint = process.communicate()[1]


@pytest.mark.parametrize("mount", MOUNTS)
def test_a_name_that_another_run_takes_meanwhile(mount):
    first, second = (save(tied(seed), f"{seed}/m.onnx", data="w.bin") for seed in (1, 2))
    os.chmod(first, 0o600)
    with stopped_after("fsync", 2, MOUNTS[mount], "dedup", first, "-o", "out/") as process:  # All is written.
        assert with_faults(MOUNTS[mount], "dedup", second, "-o", "out/").returncode == 0
        shutil.copy("out/m.onnx", "out/second.onnx")
    assert process.returncode == 0, process.complaint
    assert (outputs("out/m.onnx"), outputs("out/second.onnx")) == (outputs(first), outputs(second))
    assert sorted(os.listdir("out")) == ["m.onnx", "m.onnx.1.data", "m.onnx.data", "second.onnx"]
    assert modes()["out/m.onnx"] == modes()["out/m.onnx.1.data"] == 0o600


@pytest.mark.parametrize("mount", MOUNTS)
def test_an_output_whose_name_another_run_gives_to_data_meanwhile(mount):
    first, second = save(tied(1), "first.onnx"), save(tied(2), "second.onnx", data="w.bin")
    with stopped_after("fsync", 1, MOUNTS[mount], "dedup", first, "-o", "m.onnx.data") as process:
        assert with_faults(MOUNTS[mount], "dedup", second, "-o", "m.onnx").returncode == 0
    assert process.returncode == 2 and "may be a model's data" in process.complaint
    assert outputs("m.onnx") == outputs(second)


def test_a_name_that_another_run_has_claimed_is_left_to_it():
    source = save(tied(), data="w.bin")
    with stopped_after("fsync", 2, MOUNTS["FUSE"], "dedup", source, "-o", "out/") as process:
        Path("out/in.onnx.data").touch()
        Path("out/in.onnx").touch()
    assert process.returncode == 2 and "another run has just taken" in process.complaint
    assert snapshot("out")["out/in.onnx.data"] == snapshot("out")["out/in.onnx"] == b""


def test_a_claim_is_withdrawn_if_the_rename_fails():
    done = with_faults([*MOUNTS["FUSE"][:2], "/^rename:error=EIO"], "dedup", save(tied(), data="w.bin"), "-o", "out/")
    assert done.returncode == 2 and "in.onnx.data: Input/output error" in done.stderr and not os.listdir("out")


def modes(folder="."):
    return {name: os.stat(name).st_mode & 0o777 for name in snapshot(folder)}


@pytest.mark.parametrize(
    ("private", "mode", "expected"), [("w.bin", 0o600, 0o600), ("in.onnx", 0o640, 0o640), ("w.bin", 0o666, 0o644)]
)
def test_an_output_is_no_more_readable_than_its_inputs(private, mode, expected):
    source, public = save(tied(), data="w.bin"), save(tied(1), "public.onnx")
    run("dedup", source, "-o", "earlier/", umask=0o022)
    for name in ("in.onnx", "w.bin", "public.onnx"):
        os.chmod(name, mode if name == private else 0o644)
    run("dedup", source, "-o", "one/", umask=0o022)
    run("dedup", public, source, "-o", "both", umask=0o022)
    assert set((modes("one") | modes("both")).values()) == {expected}
    (data,) = report("dedup", source, "-o", "earlier/")["data_files"]
    assert modes()[data] == modes()["earlier/in.onnx"] == expected


def test_in_place_no_reader_is_shut_out_by_another_models_data():
    public, private = save(tied(), "public.onnx"), save(tied(1), "private.onnx")
    os.chmod(public, 0o644)
    os.chmod(private, 0o600)
    before = snapshot()
    assert "public.onnx: sharing data with a more private" in refusal("dedup", private, public, "-o", ".")
    assert snapshot() == before
    os.chmod(public, 0o600)
    run("dedup", private, public, "-o", ".")
    assert set(modes().values()) == {0o600}


def test_a_private_kernel_stays_private():
    os.chmod(shutil.copy(ROOT / "examples/kernels/softmax.loops", "k.loops"), 0o600)
    run("dedup", "k.loops", "-o", "out.loops", umask=0o022)
    assert modes()["out.loops"] == 0o600


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for another user")
def test_root_leaves_a_model_with_its_owner_and_its_group():
    source = save(tied(), data="w.bin")
    for name in snapshot():
        os.chown(name, 1234, 5678)
        os.chmod(name, 0o640)
    run("dedup", source, "-o", "copy/")
    run("dedup", source, "-o", source)
    assert {name: (os.stat(name).st_uid, os.stat(name).st_gid) for name in snapshot()} == {
        **dict.fromkeys(["in.onnx", "in.onnx.data", "w.bin"], (1234, 5678)),
        **dict.fromkeys(["copy/in.onnx", "copy/in.onnx.data"], (0, 5678)),
    }
    assert set(modes().values()) == {0o640}
    before = snapshot()
    done = with_faults(["fchown:error=EPERM"], "dedup", source, "-o", source)
    assert "take it from its owner" in done.stderr and snapshot() == before
    assert with_faults(["fchown:error=EPERM"], "dedup", source, "-o", "other/").returncode == 0
    assert set(modes("other").values()) == {0o600}


@pytest.mark.parametrize("target", ["ship/", "both/copy.onnx", "both/small.onnx"])
def test_a_model_takes_only_its_own_bytes_out_of_shared_data(target):
    small = save(model(IO + "{y=Relu(x)}", p=noise(500, seed=9)), "small.onnx")
    run("dedup", small, save(tied()), "-o", "both")
    (data,) = report("dedup", "both/small.onnx", "-o", target)["data_files"]
    assert Path(data).read_bytes() == noise(500, seed=9).tobytes()


def test_a_data_file_with_a_second_name_is_not_used():
    source = save(tied(), data="w.bin")
    run("dedup", source, "-o", "out/")
    os.link("out/in.onnx.data", "backup")
    run("dedup", source, "-o", "out/")
    assert passes_checker("out/in.onnx") and onnx.load("out/in.onnx")


def set_external_key(path, key, value):
    proto = onnx.load(path, load_external_data=False)
    for tensor in (tensor for tensor in proto.graph.initializer if tensor.external_data):
        next((e for e in tensor.external_data if e.key == key), None) or tensor.external_data.add(key=key)
        next(e for e in tensor.external_data if e.key == key).value = value
    path.write_bytes(proto.SerializeToString())


def test_a_location_may_step_out_of_a_subfolder():
    source = save(model(IO + "{y=Add(x,p)}", p=noise(4)), data="w.bin")
    expected = digest(source), outputs(source)
    set_external_key(source, "location", "d/../w.bin")
    run("dedup", source, "-o", "out/")
    assert (digest(source), outputs("out/in.onnx")) == expected


def test_data_with_an_unknown_key_is_carried_whole_or_refused():
    plain, twins = save(model(IO + "{y=Add(x,p)}", p=noise(4)), "a.onnx", data="a.bin"), save(tied(), data="w.bin")
    for source in (plain, twins):
        set_external_key(source, "tiles", "0;16")
    run("dedup", plain, "-o", "out/")
    assert snapshot("out") == {"out/a.bin": Path("a.bin").read_bytes(), "out/a.onnx": plain.read_bytes()}
    assert 'in.onnx: tensor "p": its data must move' in refusal("dedup", twins, "-o", "out/")


def test_a_compiled_context_goes_along_under_a_free_name():
    proto = model(IO + '{y=com.microsoft.EPContext<embed_mode=0,ep_cache_context="context.bin">(x)}')
    sources = [save(proto, f"{name}/{name}.onnx") for name in "ab"]
    assert 'the compiled context "context.bin" is missing' in refusal("hash", sources[0])
    for name in "ab":
        Path(name, "context.bin").write_text(name)
    run("dedup", *sources, "-o", "out")
    assert Path("out/context.bin").read_text() + Path("out/context.1.bin").read_text() == "ab"
    assert digest("out/a.onnx") == digest(sources[0]) != digest(sources[1]) == digest("out/b.onnx")


def test_more_outputs_than_open_files():
    sources = [save(model(IO + "{y=Relu(x)}", p=noise(300)), f"{n}.onnx") for n in range(60)]
    run("dedup", *sources, "-o", "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert len(os.listdir("out")) == 61 and digest("out/59.onnx") == digest(sources[0])


def test_in_place_keeps_the_mode_and_the_data_of_a_backup():
    source = save(tied(), "m.onnx", data="m.onnx.data")
    source.chmod(0o600)
    expected = outputs(source)
    shutil.copy(source, "backup")
    run("dedup", source, "-o", source)
    assert outputs(source) == outputs("backup") == expected
    assert source.stat().st_mode & 0o777 == 0o600


def test_a_dry_run_reports_the_same_and_writes_nothing():
    source = save(tied(), data="w.bin")
    before = snapshot()
    dry = report("dedup", source, "-o", "out/", "--dry-run")
    assert snapshot() == before and not Path("out").exists()
    assert report("dedup", source, "-o", "out/") == dry | {"dry_run": False}
    assert dry["bytes_after"] == sum(map(len, snapshot("out").values()))


def test_a_hugging_face_cache_is_read_but_not_written():
    source = save(tied(), "made/model.onnx", data="model.onnx_data")
    Path("cache/blobs").mkdir(parents=True)
    Path("cache/snapshots/1/onnx").mkdir(parents=True)
    for blob, name in enumerate(["model.onnx", "model.onnx_data"]):
        shutil.copy(Path("made", name), f"cache/blobs/{blob}")
        Path("cache/snapshots/1/onnx", name).symlink_to(f"../../../blobs/{blob}")
    blobs, linked = snapshot("cache/blobs"), "cache/snapshots/1/onnx/model.onnx"
    run("dedup", linked, "-o", linked)
    assert outputs(linked) == outputs(source) and snapshot("cache/blobs") == blobs


@pytest.mark.parametrize("in_shared_store", [["model.onnx"], ["w.bin"], ["model.onnx", "w.bin"]])
def test_a_cache_whose_large_files_are_in_a_shared_store(in_shared_store):
    source, revision = save(tied(), "made/model.onnx", data="w.bin"), Path("hub/models--a--b/snapshots/1")
    for folder in (revision, "hub/models--a--b/blobs", "hub/blobs/ab"):
        Path(folder).mkdir(parents=True)
    Path("hub/blobs/.huggingface-shared-blobs").write_text("1\n")
    for name in ("model.onnx", "w.bin"):
        blob = Path("hub/models--a--b/blobs", name)
        shutil.copy(Path("made", name), Path("hub/blobs/ab", name) if name in in_shared_store else blob)
        if name in in_shared_store:
            blob.symlink_to(f"../../blobs/ab/{name}")
        (revision / name).symlink_to(f"../../blobs/{name}")
    assert digest(revision / "model.onnx") == digest(source)
    (revision / "w.bin").unlink()
    (revision / "w.bin").symlink_to(Path("made/w.bin").resolve())
    assert "a link that leaves" in refusal("hash", revision / "model.onnx")


def test_offsets_pass_four_gibibytes():
    source = save(tied(), data="w.bin")
    expected, data = digest(source), Path("w.bin").read_bytes()
    proto = onnx.load(source, load_external_data=False)
    for entry in (e for tensor in proto.graph.initializer for e in tensor.external_data if e.key == "offset"):
        entry.value = str(int(entry.value) + 2**32)
    source.write_bytes(proto.SerializeToString())
    with Path("w.bin").open("wb") as file:
        file.seek(2**32)
        file.write(data)
    run("dedup", source, "-o", "out.onnx")
    assert digest(source) == digest("out.onnx") == expected


def test_several_models_share_one_data_file():
    with_past = tied()
    with_past.graph.node[-1].output[0] = "z"
    with_past.graph.node.append(onnx.helper.make_node("Relu", ["z"], ["y"]))
    sources = [save(tied(), "a/decoder.onnx"), save(with_past, "b/with past é.ONNX", data="w.bin")]
    assert report("dedup", *sources, "-o", "out")["data_files"] == ["out/shared.data"]
    assert Path("out/shared.data").stat().st_size == 2 * 8192
    for source in sources:
        result = Path("out", source.name)
        assert passes_checker(result) and outputs(result) == outputs(source) and digest(result) == digest(source)
    assert "same file name" in refusal("dedup", sources[0], save(tied(), "c/decoder.onnx"), "-o", "out")


@pytest.mark.parametrize("data", [None, "w.bin"])
def test_a_write_that_fails_changes_nothing(data):
    source = save(tied(), data=data)
    run("dedup", save(tied(5), "old.onnx", data=data and "old.bin"), "-o", "out.onnx")
    before = snapshot()
    for target in ("out.onnx", source):
        message = refusal(
            "dedup", source, "-o", target, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
        )
        assert str(target) in message and snapshot() == before
    assert "missing/out.onnx" in refusal("dedup", source, "-o", "missing/out.onnx")
    os.mkfifo("pipe")
    assert "not a regular file" in refusal("dedup", source, "-o", "pipe")


@pytest.mark.skipif(BUILD.name == "asan", reason="the sanitizer probes memory with write calls of its own")
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("unnamed_files", [True, False])
@pytest.mark.parametrize("effect", ["signal=KILL", "signal=TERM", "signal=USR1", "error=ENOSPC"])
def test_every_step_of_writing_can_be_the_last(effect, unnamed_files, in_place):
    """Stops the command at each system call that changes the disk. The output is then the old model or the new."""
    stops = 0
    for call in ("write", "fsync", "linkat", "/^rename", "/^unlink"):
        for nth in range(1, 20):
            shutil.rmtree("d", ignore_errors=True)
            source = save(tied(1), "d/in.onnx", data="in.onnx.data")
            target = source if in_place else save(tied(2), "d/out.onnx", data="out.onnx.data")
            old, new = digest(target), digest(source)
            mount = [] if unnamed_files else [NO_UNNAMED_FILES]
            done = with_faults([f"{call}:{effect}:when={nth}", *mount], "dedup", source, "-o", target)
            assert digest(source) == new and digest(target) in (old, new)
            has_a_name = call == "/^rename" or not unnamed_files
            assert (effect == "signal=KILL" and has_a_name) or not list(Path("d").glob(".*"))
            if done.returncode == 0:
                break
            assert done.returncode in (2, -signal.SIGKILL, -signal.SIGTERM, -signal.SIGUSR1), done.stderr
            stops += 1
    assert stops >= 8


@pytest.mark.parametrize("command", [["dedup", "-o", "out.onnx"], ["hash"], ["stats"]])
@pytest.mark.parametrize("left", [0, 4096 * 3 * 1024 - 100])
def test_a_file_that_shrinks_while_it_is_read_is_an_error(command, left):
    source = save(tied(rows=2**18), data="w.bin")
    # strace holds the command up just after it has mapped the data.
    arguments = [
        "strace",
        "-o",
        "trace",
        "-P",
        Path("w.bin").resolve(),
        "-e",
        "inject=close:delay_exit=500ms",
        CONGRU,
        *command,
        source,
    ]
    process = subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=WITHOUT_LEAK_CHECK,
    )
    while process.poll() is None and not (Path("trace").exists() and "mmap" in Path("trace").read_text()):
        pass
    os.truncate("w.bin", left)
    printed, complaint = process.communicate()
    assert process.returncode == 2 and printed == "" and ("cut short" in complaint or "changed while" in complaint)
    assert set(snapshot()) == {"in.onnx", "w.bin", "trace"}
