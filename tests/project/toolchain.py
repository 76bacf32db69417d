"""Compiling small programs against the build that is under test."""

import subprocess
from pathlib import Path

from harness import BUILD, ROOT

COMPILE = ["c++", "-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
LIBRARIES = [*(BUILD / f"src/libcongru{part}.a" for part in ("_models", "_loops", "")), "-lfmt", "-lxxhash", "-lcrypto"]


def sh(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def program(source, *flags):
    Path("main.cpp").write_text(source)
    sh(*COMPILE, *flags, "main.cpp", *LIBRARIES, "-o", "main")
    return "./main"


def promised_output(source):
    """The comment that ends an example, after `// Prints:`."""
    return "".join(line.removeprefix("// ") + "\n" for line in source.partition("// Prints:\n")[2].splitlines())
