"""An outside project uses congru by each route."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, save, tied
from toolchain import sh

CONSUMER = ROOT / "tests/consumer"
WORKS = "{1: 10}"


def without(*packages):
    return [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("GTest", *packages)]


def consume(use, *options):
    folder = f"consumer-{use}"
    sh("cmake", "-GNinja", "-S", CONSUMER, "-B", folder, f"-DUSE={use}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)
    sh("cmake", "--build", folder)
    assert sh(f"{folder}/consumer") == WORKS
    (own,) = (
        entry
        for entry in json.loads(Path(folder, "compile_commands.json").read_text())
        if "/consumer.dir/" in entry["command"]
    )
    assert not any(flag in own["command"] for flag in (" -W", " -D", " -f", " -O"))


def runs_the_main_job(command):
    assert "saved 8.2 kB" in sh(command, "dedup", save(tied()), "-o", "out.onnx")


def check_licences(folder, **others):
    holders = {
        "libfmt-dev": "Victor Zverovich",
        "libxxhash-dev": "Yann Collet",
        "libssl-dev": "The OpenSSL Project",
        "libprotozero-dev": "Mapbox",
        "nlohmann-json3-dev": "Niels Lohmann",
        "libcli11-dev": "University of Cincinnati",
    }
    for name, holder in (holders | others).items():
        assert holder in (folder / f"third-party/{name}.txt").read_text()


def check_installed(build, compiler="c++"):
    sh("cmake", "--install", build, "--prefix", "first")
    prefix = Path("first").rename("moved").resolve()
    runs_the_main_job(prefix / "bin/congru")
    check_licences(prefix / "share/doc/congru")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={compiler}"]
    consume("fixed", *options, *without("fmt", "OpenSSL", "PkgConfig"))
    for use in ("congru", "models"):
        consume(use, *options, *without("CLI11", "nlohmann_json"))

    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    for use, package in (("fixed", "congru-fixed"), ("congru", "congru"), ("models", "congru-models")):
        sh(
            compiler,
            "-std=c++20",
            CONSUMER / f"{use}.cpp",
            *sh("pkg-config", "--cflags", "--libs", package, env=environment).split(),
        )
        assert sh("./a.out", env=environment) == WORKS


def check_packages(build):
    sh("cpack", "--config", f"{build}/CPackConfig.cmake", "-B", "packages")
    sh("dpkg-deb", "--extract", *Path("packages").glob("*.deb"), "deb")
    assert "libfmt" in sh("dpkg-deb", "--field", *Path("packages").glob("*.deb"), "Depends")
    assert Path("deb/usr/share/man/man1/congru.1").exists()
    sh("tar", "xf", *Path("packages").glob("*.tar.gz"))
    for command in ("deb/usr/bin/congru", *Path().glob("congru-*/bin/congru")):
        runs_the_main_job(command)


def repository():
    """The working tree, as a git URL."""
    shutil.copytree(ROOT, "repository", ignore=shutil.ignore_patterns("build", ".git", ".*_cache"))
    for command in ("init -b main", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
        sh("git", *command.split(), cwd="repository")
    return f"file://{Path('repository').resolve()}"


def test_an_installed_and_moved_prefix():
    check_installed(BUILD)


def test_the_deb_and_the_tarball():
    check_packages(BUILD)


def test_fetching_the_fixed_map_needs_no_dependency():
    consume("fixed", f"-DFETCH={repository()}", "-DCONGRU_BUILD_LIBRARY=OFF", *without("fmt", "OpenSSL", "PkgConfig"))


@pytest.mark.from_source
@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("shared", ["OFF", "ON"])
def test_every_route(compiler, shared):
    options = [f"-DCMAKE_CXX_COMPILER={compiler}", f"-DBUILD_SHARED_LIBS={shared}"]
    # One build of the four compiles each file alone, to find a missing include.
    options += ["-DCMAKE_UNITY_BUILD=OFF"] if (compiler, shared) == ("g++", "OFF") else []
    consume("congru", f"-DFETCH={repository()}", *options, *without("CLI11", "nlohmann_json"))
    sh("cmake", "-GNinja", "-S", ROOT, "-B", "build", "-DCMAKE_BUILD_TYPE=None", *options, *without())
    sh("cmake", "--build", "build")
    check_installed("build", compiler)
    check_packages("build")


@pytest.mark.from_source
@pytest.mark.parametrize("route", ["git", "sdist"])
def test_pip(route, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    source = f"git+{repository()}"
    if route == "sdist":
        sh(sys.executable, "-m", "build", "--sdist", "--outdir", ".", "repository")
        (source,) = Path().glob("*.tar.gz")
    sh(sys.executable, "-m", "venv", "venv")
    sh("venv/bin/pip", "install", source)
    runs_the_main_job("venv/bin/congru")
    (licences,) = Path("venv").glob("lib/*/site-packages/congru-*.dist-info/licenses")
    check_licences(licences, nanobind="Wenzel Jakob", robin_map="Thibaut Goetghebuer-Planchon")
    assert sh("venv/bin/python", "-c", "import congru; print(congru.models.stats('out.onnx').duplicates)") == "()\n"
