"""Packs a build into kerata-VERSION-linux-ARCH.tar.xz, which runs wherever it is unpacked."""

import argparse
import json
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# These are compiled into Kerata, so no library on the loader's list stands for them.
BUILT_IN_PACKAGES = {"cli11", "cpp-httplib", "highfive", "libhwy", "nlohmann_json"}


def output_of(*command: str | Path, folder: Path | None = None, environment: dict[str, str] | None = None) -> str:
    return subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def libraries_of(program: Path) -> dict[str, Path]:
    """Each shared library that the program loads, by the name that the loader asks for."""
    listing = output_of(shutil.which("ldd") or "ldd", program, environment={})
    if missing := re.findall(r"(\S+) => not found", listing):
        raise SystemExit(f"{program} cannot find {', '.join(missing)}")
    return {Path(name).name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (.+) \(0x", listing)}


def copy_binary(source: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    shutil.copy(source, target)
    output_of(f"{platform.machine()}-conda-linux-gnu-strip", "--strip-unneeded", target)
    output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", target)


def copy_licences(libraries: set[Path], prefix: Path, folder: Path) -> None:
    """Copies the licence texts of the conda packages that the libraries came from, and lists those packages."""
    index = []
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in BUILT_IN_PACKAGES and libraries.isdisjoint(prefix / f for f in package["files"]):
            continue
        unpacked = Path(package["extracted_package_dir"])
        if not unpacked.is_dir():
            raise SystemExit(f"{unpacked} has left the package cache; delete {prefix} and run `make package` again")
        # GCC's run-time libraries install their licence instead.
        installed = [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
        for text in [*installed, *(unpacked / "info/licenses").rglob("*")]:
            if text.is_file():
                name = text.name if text in installed else text.relative_to(unpacked / "info/licenses")
                (folder / package["name"] / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(text, folder / package["name"] / name)
        index.append(f"{package['name']} {package['version']}: {package['license']}\n")
    (folder / "PACKAGES.txt").write_text("".join(index))


def assemble(build: Path, prefix: Path, stage: Path) -> None:
    program = build / "bin/kerata"
    bundled = {
        name: path
        for name, path in libraries_of(program).items()
        if path.is_relative_to(prefix) or path.is_relative_to(build)
    }
    copy_binary(program, stage / "bin/kerata")
    for name, path in bundled.items():
        copy_binary(path, stage / "lib" / name)
    shutil.copytree(ROOT / "include", stage / "include")
    for name in ("LICENSE", "NOTICE", "README.md"):
        if (ROOT / name).exists():
            shutil.copy(ROOT / name, stage)
    copy_licences(set(bundled.values()), prefix, stage / "share/licenses")


def verify(archive: Path, top: str, outside: list[Path]) -> None:
    """Unpacks the archive elsewhere, and trains there with no environment variable but a home."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
        program = folder / top / "bin/kerata"
        for path in libraries_of(program).values():
            if not path.is_relative_to(folder) and any(path.is_relative_to(place) for place in outside):
                raise SystemExit(f"the packaged program still loads {path}")
        training = ("train", "mlp", "--data", "mnist-5k", "--epochs", "1", "--device", "cpu", "--json")
        output_of(program, *training, folder=folder, environment={"HOME": str(folder)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--environment", type=Path, required=True, help="the conda prefix that it was built with")
    arguments = parser.parse_args()
    build, prefix = arguments.build.resolve(), arguments.environment.resolve()

    [version] = re.findall(r"CMAKE_PROJECT_VERSION:STATIC=(.+)", (build / "CMakeCache.txt").read_text())
    top = f"kerata-{version}-linux-{platform.machine()}"
    archive = build / f"{top}.tar.xz"
    with tempfile.TemporaryDirectory(dir=build) as folder:
        stage, draft = Path(folder, top), Path(folder, archive.name)
        stage.mkdir()
        assemble(build, prefix, stage)
        with tarfile.open(draft, "w:xz") as tar:
            tar.add(stage, top)
        verify(draft, top, outside=[build, prefix])
        draft.replace(archive)
    print(f"{archive} ({archive.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
