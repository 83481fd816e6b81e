"""Builds project/ outside the checkout, in each way that docs/install.md describes."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from build_folder import BUILD, CACHE, ROOT, SYSTEM_PATH, cache_of, snapshot

CMAKE = CACHE["CMAKE_COMMAND"]
TOOLCHAIN = {name: CACHE[name] for name in ("CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")}


def definitions(variables):
    return ["-G", CACHE["CMAKE_GENERATOR"], *(f"-D{name}={value}" for name, value in variables.items())]


class ConsumerTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.project = shutil.copytree(ROOT / "tests/install/project", self.folder / "project")
        self.environment = dict(os.environ)
        self.add_program("boundary", "kerata::kerata")

    def add_program(self, name, library):
        with (self.project / "CMakeLists.txt").open("a") as lists:
            lists.write(f"add_executable({name} {name}.cpp)\ntarget_link_libraries({name} PRIVATE {library})\n")

    def execute(self, *command, succeeds=True):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        result = subprocess.run(command, cwd=self.folder, env=self.environment, text=True, **streams)
        self.assertEqual(result.returncode == 0, succeeds, f"{command}\n{result.stdout}")
        return result.stdout

    def check_programs(self):
        self.assertGreater(float(re.findall(r"val_accuracy: ([\d.]+)", self.execute("out/digits"))[-1]), 0.85)
        report = self.execute("out/boundary")
        self.assertRegex(report, "caught: .*a name too long for a short string.keras")
        self.assertIn("caught: through the library and back\ncolumns: 10\n", report)

    def check_prefix(self, prefix):
        training = ["train", "mlp", "--data", "mnist-5k", "--device", "cpu", "--json"]
        result = json.loads(self.execute("sh", "-c", '"$@" 2> /dev/null', "-", prefix / "bin/kerata", *training))
        self.assertLess(result["history"]["loss"][-1], result["history"]["loss"][0] / 2)
        scripts = {
            "bash": "bash-completion/completions/kerata",
            "zsh": "zsh/site-functions/_kerata",
            "fish": "fish/vendor_completions.d/kerata.fish",
        }
        for shell, name in scripts.items():
            self.assertEqual(
                (prefix / "share" / name).read_text(), self.execute(prefix / "bin/kerata", "completion", shell)
            )
        self.assertEqual(*({file.name for file in top.glob("lib/libkerata*")} for top in (prefix, BUILD)))
        for file in prefix.glob("lib/cmake/kerata/*"):
            for place in (str(ROOT), str(BUILD), CACHE["CMAKE_PREFIX_PATH"]):
                self.assertNotIn(place, file.read_text())


class Archive(ConsumerTest):
    def test_with_the_systems_own_tools(self):
        if not all(shutil.which(tool, path=SYSTEM_PATH) for tool in ("c++", "cmake", "make")):
            self.skipTest("the system has no compiler, CMake or make of its own")
        self.environment = {"PATH": SYSTEM_PATH, "HOME": str(self.folder)}
        [archive] = BUILD.glob(f"kerata-{CACHE['CMAKE_PROJECT_VERSION']}-*.tar.xz")
        prefix = self.folder / "any place"
        prefix.mkdir()
        self.execute("tar", "-xf", archive, "-C", prefix, "--strip-components=1")
        self.check_prefix(prefix)

        (self.project / "jobs.cpp").write_text(
            "#include <kerata/jobs.h>\nint main() { return kerata::jobs::now() > 0 ? 0 : 1; }\n"
        )
        self.add_program("jobs", "kerata::jobs")
        self.execute("cmake", "-S", self.project, "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.execute("cmake", "--build", "out", "--parallel", "2")
        self.check_programs()
        self.execute("out/jobs")
        for path in re.findall(r"=> (.+) \(0x", self.execute("ldd", "out/digits", "out/jobs")):
            self.assertTrue(path.startswith((str(prefix), "/lib", "/usr/lib")), path)


class Installed(ConsumerTest):
    def test_after_the_prefix_is_moved(self):
        self.execute(CMAKE, "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "second")
        self.check_prefix(prefix)
        self.execute(CMAKE, "-S", self.project, "-B", "out", *definitions(TOOLCHAIN | {"CMAKE_PREFIX_PATH": prefix}))
        self.execute(CMAKE, "--build", "out", "--parallel", "2")
        self.check_programs()


class FetchContent(ConsumerTest):
    def setUp(self):
        super().setUp()
        if not shutil.which("git"):
            self.skipTest("git is not installed")
        origin = self.folder / "kerata.git"
        snapshot(origin)

        self.source = self.folder / "kerata"
        self.binary = self.source / "build"
        lines = f"""include(FetchContent)
FetchContent_Declare(kerata GIT_REPOSITORY file://{origin} GIT_TAG main
                     SOURCE_DIR {self.source} BINARY_DIR {self.binary})
FetchContent_MakeAvailable(kerata)"""
        lists = self.project / "CMakeLists.txt"
        lists.write_text(re.sub(r"find_package\(kerata.*", lines, lists.read_text()))

        # Compiled with the main build's flags, and from the same place in the clone, each object is in the cache.
        same = ("BUILD_TYPE", "CXX_FLAGS", "CXX_FLAGS_RELEASE", "PREFIX_PATH")
        self.variables = TOOLCHAIN | {f"CMAKE_{name}": CACHE[f"CMAKE_{name}"] for name in same}
        self.variables |= {"KERATA_WERROR": CACHE["KERATA_WERROR"], "CMAKE_POLICY_DEFAULT_CMP0168": "NEW"}
        if cache := CACHE.get("CMAKE_CXX_COMPILER_LAUNCHER"):
            launcher = self.folder / "launcher"
            launcher.write_text(f'#!/bin/sh\ncase "$*" in *{self.binary}/*) cd {self.binary};; esac\nexec {cache} "$@"')
            launcher.chmod(0o755)
            self.variables["CMAKE_CXX_COMPILER_LAUNCHER"] = launcher
            self.environment["CCACHE_BASEDIR"] = str(self.source)

    def configure(self, succeeds=True, **more):
        options = definitions(self.variables | more)
        return self.execute(CMAKE, "-S", self.project, "-B", "out", *options, succeeds=succeeds)

    def test_it_builds_the_library_and_leaves_the_project_alone(self):
        self.configure()
        built = self.execute(CMAKE, "--build", "out", "--parallel", "2", "--verbose", "--target", "digits", "boundary")
        self.check_programs()

        [command] = [line for line in built.splitlines() if re.search(r" -c \S*/project/main.cpp", line)]
        self.assertEqual(re.findall(r" (-(?:I|isystem |W|fPIC|DFMT)\S*)", command), [f"-I{self.source}/include"])
        self.assertNotRegex(self.execute(CMAKE, "--build", "out", "--target", "help"), "_test|example|bench|kerata_cli")
        self.assertFalse((self.folder / "out/compile_commands.json").exists())
        self.assertNotIn("CMAKE_INSTALL_LIBDIR", cache_of(self.folder / "out"))
        self.execute(CMAKE, "--install", "out", "--prefix", self.folder / "prefix")
        self.assertFalse((self.folder / "prefix").exists())

    def test_every_missing_dependency_is_named(self):
        hidden = {f"CMAKE_DISABLE_FIND_PACKAGE_{name}": "ON" for name in ("hwy", "libzip")}
        message = self.configure(succeeds=False, **hidden)
        self.assertRegex(message, r"(?s)hwy 1.4 \(conda-forge: libhwy\).*libzip 1.10.*CMAKE_PREFIX_PATH")


if __name__ == "__main__":
    unittest.main()
