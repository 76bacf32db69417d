"""External data, several models at once, and what a failure leaves behind."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import CONGRU, IO, digest, model, noise, refusal, report, run, save, snapshot, tied
from judge import dedup, outputs, passes_checker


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


def test_only_the_outputs_own_data_is_ever_replaced():
    Path("out.onnx.data").write_text("not ours")
    for seed in (1, 1, 2, 3):
        source = save(tied(seed), data="w.bin")
        (data,) = report("dedup", source, "-o", "out.onnx")["data_files"]
        assert set(snapshot()) == {"in.onnx", "w.bin", "out.onnx", "out.onnx.data", data}
        assert outputs("out.onnx") == outputs(source)
    assert Path("out.onnx.data").read_text() == "not ours"
    assert "overwrite a file that an input needs" in refusal("dedup", source, "-o", "w.bin")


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


def with_fault(fault, *arguments):
    call = fault.partition(":")[0]
    command = ["strace", "-f", "-o", os.devnull, "-e", f"trace={call}", "-e", f"inject={fault}", CONGRU, *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, check=False, env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    )


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("effect", ["signal=KILL", "signal=TERM", "error=ENOSPC"])
def test_every_step_of_writing_can_be_the_last(effect, in_place):
    """Stops the command at each system call that changes the disk. The output is then the old model or the new."""
    stops = 0
    for call in ("write", "fsync", "/^rename", "/^unlink"):
        for nth in range(1, 20):
            shutil.rmtree("d", ignore_errors=True)
            source = save(tied(1), "d/in.onnx", data="in.onnx.data")
            target = source if in_place else save(tied(2), "d/out.onnx", data="out.onnx.data")
            old, new = digest(target), digest(source)
            done = with_fault(f"{call}:{effect}:when={nth}", "dedup", source, "-o", target)
            assert digest(source) == new and digest(target) in (old, new)
            assert effect == "signal=KILL" or call == "/^unlink" or not list(Path("d").glob(".*"))
            if done.returncode == 0:
                break
            assert done.returncode in (2, -signal.SIGKILL, -signal.SIGTERM), done.stderr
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
        env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"},
    )
    while process.poll() is None and not (Path("trace").exists() and "mmap" in Path("trace").read_text()):
        pass
    os.truncate("w.bin", left)
    printed, complaint = process.communicate()
    assert process.returncode == 2 and printed == "" and ("cut short" in complaint or "changed while" in complaint)
    assert set(snapshot()) == {"in.onnx", "w.bin", "trace"}
