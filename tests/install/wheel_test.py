"""Installs what `make wheel` wrote, outside the checkout, and uses it under each Python of this machine."""

import importlib.util
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import unittest
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from build_folder import BUILD, CACHE, SYSTEM_PATH, snapshot

[WHEEL] = BUILD.glob(f"kerata-{CACHE['CMAKE_PROJECT_VERSION']}-*.whl")
TRAIN_BESIDE = Path(__file__).with_name("train_beside.py")
PLATFORM_TAG = f"manylinux_2_34_{platform.machine()}"


def execute(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command} gave {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def pythons():
    """The system's, pyenv's and this one, which is conda's. Only those of this version can use its packages."""
    name = f"python{sysconfig.get_python_version()}"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [Path("/usr/bin", name), *sorted(pyenv.glob(f"versions/*/bin/{name}"))[-1:], Path(sys.executable)]
    return list({python.resolve(): python for python in found if python.exists()}.values())


class WheelTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="any place "))).resolve()
        cls.environment = {"HOME": str(cls.folder), "PATH": SYSTEM_PATH}

    @classmethod
    def run_here(cls, *command):
        return execute(*command, cwd=cls.folder, env=cls.environment)

    @classmethod
    def install_alone(cls, source, *options, **variables):
        """Into a folder that comes before this Python's packages."""
        cls.target = cls.folder / "packages"
        install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", cls.target, *options, source]
        execute(*install, env=os.environ | variables)
        cls.environment["PYTHONPATH"] = f"{cls.target}:{sysconfig.get_path('purelib')}"

    def start_worker(self, program):
        command = [program, "serve", "--listen", "127.0.0.1:0", "--device", "cpu", "--json"]
        log = self.enterContext((self.folder / "worker.log").open("w"))
        worker = self.enterContext(subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, stderr=log))
        self.addCleanup(worker.terminate)
        return json.loads(worker.stdout.readline())["address"]

    def check_training(self, python, module, order, *worker):
        here, *elsewhere = json.loads(self.run_here(python, "-m", "keras_kerata", TRAIN_BESIDE, module, order, *worker))
        self.assertLess(here[-1], here[0] / 2)
        self.assertEqual(len(elsewhere), len(worker))
        for losses in elsewhere:
            self.assertAlmostEqual(losses[-1], here[-1], places=5)
        return here


class Contents(unittest.TestCase):
    def test_it_is_small_and_as_portable_as_its_name_says(self):
        self.assertTrue(WHEEL.name.endswith(f"-cp311-abi3-{PLATFORM_TAG}.whl"))
        self.assertLess(WHEEL.stat().st_size, 70e6)
        report = " ".join(execute(sys.executable, "-m", "auditwheel", "show", WHEEL).split())
        self.assertIn(f'is consistent with the following platform tag: "{PLATFORM_TAG}"', report)

    def test_it_has_types_and_licences(self):
        with zipfile.ZipFile(WHEEL) as wheel:
            names = wheel.namelist()
            index = wheel.read("kerata/share/licenses/PACKAGES.txt").decode()
        self.assertLessEqual({"keras_kerata/py.typed", "keras_kerata/_native.pyi"}, set(names))
        packages = {line.split()[0] for line in index.splitlines()}
        self.assertLessEqual({"onednn", "libgrpc", "openssl", "hdf5", "eigen", "nanobind"}, packages)
        with_text = {name.split("/")[3] for name in names if name.startswith("kerata/share/licenses/")}
        self.assertLessEqual(packages - with_text, {"libsqlite"})  # That is in the public domain.


class Neighbours(WheelTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.install_alone(WHEEL)

    def test_it_shares_only_the_runtimes_and_pythons_interface(self):
        binaries = [*self.target.glob("kerata/lib/*"), self.target / "keras_kerata/_native.abi3.so"]
        runtime = re.compile(r"libstdc\+\+\.so|libgcc_s\.so|lib(c|m|dl|rt|pthread)\.so|ld-linux")
        system = {Path(path) for path in re.findall(r"(?:=> |\t)(/.+) \(0x", self.run_here("ldd", *binaries))}
        system = {path for path in system if not path.is_relative_to(self.target)}
        self.assertEqual([path for path in system if not runtime.match(path.name)], [])

        def names(*arguments):
            listing = execute(CACHE["CMAKE_NM"], "--dynamic", *arguments)
            return set(re.findall(r"^[ \w]{16} [^A] ([^@\n]+)", listing, re.MULTILINE))

        shared = {name for name in names(*binaries) if not name.endswith(".kerata")}
        shared -= names("--defined-only", *system, Path(CACHE["CMAKE_PREFIX_PATH"], "lib/libstdc++.so.6"))
        self.assertEqual({name for name in shared if not re.match("_?Py|kerata_", name)}, set())

    def test_it_trains_here_and_on_a_worker_in_either_order_of_imports(self):
        worker = self.start_worker(self.target / "kerata/bin/kerata")
        heavy = [name for name in ("torch", "tensorflow") if importlib.util.find_spec(name)]
        modules = heavy or ["numpy", "h5py", "ssl", "grpc", "jax"]
        cases = [(python, module, order) for python in pythons() for module in modules for order in ("before", "after")]
        with ThreadPoolExecutor(2) as pool:
            histories = list(pool.map(lambda case: self.check_training(*case, worker), cases))
        self.assertEqual(histories, [histories[0]] * len(cases))
        self.assertIn("client", (self.folder / "worker.log").read_text())


class FreshEnvironment(WheelTest):
    """Only what pip brings, and the environment is never activated."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.python, cls.kerata = cls.folder / "venv/bin/python", cls.folder / "venv/bin/kerata"
        execute(pythons()[0], "-m", "venv", "--without-pip", cls.folder / "venv")
        pip = [sys.executable, "-m", "pip"]
        pins = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "pins.txt")
        pins.write_text(execute(*pip, "list", "--format=freeze"))
        execute(*pip, "--python", cls.python, "install", "--no-compile", "--constraint", pins, f"{WHEEL}[xla-cpu]")

    def test_keras_trains_without_jax(self):
        self.assertEqual(list(self.folder.glob("venv/lib/*/site-packages/jax*")), [])
        self.check_training(self.python, "numpy", "before", self.start_worker(self.kerata))

    def test_the_plugin_beside_it_is_found(self):
        self.assertIn("/XLA_CPU:7", self.run_here(self.kerata, "devices"))
        self.check_training(self.python, "numpy", "before", "xla-cpu")

    def test_the_program_trains_in_a_job(self):
        training = ["kerata", "train", "mlp", "--data", "mnist-5k", "--device", "cpu", "--output", "mlp.keras"]
        self.run_here(self.kerata, "job", "submit", "--", *training)
        self.run_here(self.python, "-m", "kerata", "summary", "mlp.keras")


class GitUrl(WheelTest):
    def test_it_gives_the_same_wheel_from_the_compilers_cache(self):
        if not shutil.which("git"):
            self.skipTest("git is not installed")
        origin, log = Path(self.enterContext(tempfile.TemporaryDirectory()), "kerata.git"), self.folder / "ccache.log"
        snapshot(origin)
        setting = f"--config-settings=cmake.define.KERATA_WERROR={CACHE['KERATA_WERROR']}"
        self.install_alone(f"git+file://{origin}", setting, PATH=SYSTEM_PATH, CCACHE_STATSLOG=str(log))
        self.check_training(pythons()[0], "ssl", "before")

        with zipfile.ZipFile(WHEEL) as wheel:
            self.assertEqual([name for name in wheel.namelist() if not (self.target / name).exists()], [])
        # These two hold the paths of the files that they embed.
        compiled = re.findall(r"^# (.*)\n(?:\w+\n)*?cache_miss$", log.read_text(), re.MULTILINE)
        self.assertLessEqual({Path(source).name for source in compiled}, {"mnist_5k.cpp", "embedded.cpp"})
        self.assertGreater(log.read_text().count("cache_hit"), 20)


if __name__ == "__main__":
    unittest.main()
