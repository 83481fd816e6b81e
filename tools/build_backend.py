"""What pip builds the wheel with: scikit-build-core, given the toolchain that `make` uses."""

import os
import platform
import sys
import tempfile

from scikit_build_core import build

from environment import cache_folder, ensure
from installers import run
from pins import ROOT

Settings = dict[str, list[str] | str]

TAGS: Settings = {"wheel.tags": f"cp311-abi3-manylinux_2_34_{platform.machine()}"}


def use_toolchain() -> Settings:
    """Installs it if need be. The variables and options are the Makefile's, so ccache has what `make` has compiled."""
    if sys.platform != "linux":
        raise SystemExit(f"Kerata runs on Linux, not on {sys.platform}")
    toolchain = ensure(ROOT / "environment.yml")
    (toolchain / "share/kerata").mkdir(exist_ok=True)
    run("ln", "-sfn", ensure(ROOT / "tools/xla-cpu.yml"), toolchain / "share/kerata/plugins")

    compilers = toolchain / f"bin/{platform.machine()}-conda-linux-gnu"
    os.environ.update(CC=f"{compilers}-gcc", CXX=f"{compilers}-g++", PATH=f"{toolchain}/bin:{os.environ['PATH']}")
    os.environ.update(CMAKE_EXECUTABLE=f"{toolchain}/bin/cmake", CCACHE_BASEDIR=str(ROOT), CCACHE_NOHASHDIR="1")
    os.environ.setdefault("CCACHE_DIR", str(cache_folder() / "ccache"))
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    options = {
        "CMAKE_CXX_FLAGS_RELEASE": "-O2 -DNDEBUG",
        "CMAKE_PREFIX_PATH": toolchain,
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CMAKE_UNITY_BUILD_RELOCATABLE": "ON",
        "Python_EXECUTABLE": toolchain / "bin/python",
        "nanobind_ROOT": ensure(ROOT / "tools/wheel.yml") / "nanobind",
    }
    return {f"cmake.define.{name}": str(value) for name, value in options.items()}


def build_wheel(
    wheel_directory: str, config_settings: Settings | None = None, metadata_directory: str | None = None
) -> str:
    # At the depth of build/, the relative paths that ccache hashes are the same.
    with tempfile.TemporaryDirectory(prefix="build-", dir=ROOT) as folder:
        settings = TAGS | use_toolchain() | {"build-dir": folder} | (config_settings or {})
        return str(build.build_wheel(wheel_directory, settings, metadata_directory))


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings | None = None) -> str:
    """Lets pip resolve the dependencies before anything is compiled."""
    settings = TAGS | {"wheel.cmake": "false", "wheel.platlib": "true"} | (config_settings or {})
    return str(build.prepare_metadata_for_build_wheel(metadata_directory, settings))


build_sdist = build.build_sdist
