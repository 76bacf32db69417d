"""FixedMap in device code. It is compiled where a compiler is, and run where a GPU is."""

import shutil
import subprocess

import pytest
from harness import ROOT
from toolchain import promised_output, sh

EXAMPLE = ROOT / "examples/fixed_map.cu"
NO_DEVICE = 77
COMPILERS = {"nvcc": ["-Werror=all-warnings"], "hipcc": ["--offload-arch=gfx906", "-Wall", "-Werror"]}


def compile_example(compiler, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    sh(compiler, "-std=c++20", *COMPILERS[compiler], *flags, f"-I{ROOT}/include", EXAMPLE, "-o", "example")


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("flags", [[], ["-DNDEBUG", "-O2"], ["-D_GLIBCXX_ASSERTIONS"]], ids=str)
def test_the_kernel_compiles(compiler, flags):
    compile_example(compiler, "-c", *flags)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_kernel_prints_and_traps_on_a_gpu(compiler):
    compile_example(compiler, "-DNDEBUG")
    done = subprocess.run(["./example"], capture_output=True, text=True, check=False)
    if done.returncode == NO_DEVICE:
        pytest.skip(f"there is no GPU for {compiler}")
    assert (done.returncode, done.stdout) == (0, promised_output(EXAMPLE.read_text()))
    assert subprocess.run(["./example", "overflow"], capture_output=True, check=False).returncode != 0
