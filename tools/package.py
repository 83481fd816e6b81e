"""Packs a build into kerata-VERSION-linux-ARCH.tar.xz, which runs wherever it is unpacked."""

import argparse
import io
import json
import lzma
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DOCUMENTS = ("LICENSE", "NOTICE", "README.md")

# These are compiled into Kerata, so no library on the loader's list stands for them.
BUILT_IN_PACKAGES = {"cli11", "cpp-httplib", "eigen", "highfive", "libhwy", "nlohmann_json"}


# The libraries that this module loads must be the user's own, since they have to match the mpirun that starts it.
MODULES_WITHOUT_LIBRARIES = {"libkerata_mpi.so"}

LARGEST_ARCHIVE_BYTES = 50e6
STREAM_BYTES = 24 << 20


def output_of(*command: str | Path, folder: Path | None = None, environment: dict[str, str] | None = None) -> str:
    return subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def libraries_of(program: Path) -> dict[str, Path]:
    """Each shared library that the program loads, by the name that the loader asks for."""
    listing = output_of(shutil.which("ldd") or "ldd", program, environment={})
    if missing := re.findall(r"(\S+) => not found", listing):
        raise SystemExit(f"{program} cannot find {', '.join(missing)}")
    return {Path(name).name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (.+) \(0x", listing)}


def binutil(name: str) -> str:
    return f"{platform.machine()}-conda-linux-gnu-{name}"


def make_portable(target: Path, libraries: str = "$ORIGIN/../lib") -> None:
    output_of(binutil("strip"), "--strip-unneeded", target)
    # SQLiteCpp asks for SQLite by its full path, which only this machine has.
    for needed in output_of("patchelf", "--print-needed", target).splitlines():
        if "/" in needed:
            soname = output_of("patchelf", "--print-soname", needed).strip()
            output_of("patchelf", "--replace-needed", needed, soname, target)
    output_of("patchelf", "--force-rpath", "--set-rpath", libraries, target)


def copy_licences(libraries: set[Path], prefix: Path, folder: Path) -> None:
    """Copies the licence texts of the conda packages that the libraries came from, and lists those packages."""
    index = []
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in BUILT_IN_PACKAGES and libraries.isdisjoint(prefix / f for f in package["files"]):
            continue
        unpacked = Path(package["extracted_package_dir"])
        if not unpacked.is_dir():
            raise SystemExit(f"{unpacked} has left the package cache; delete {prefix} and build again")
        # GCC's run-time libraries install their licence instead.
        installed = [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
        for text in [*installed, *(unpacked / "info/licenses").rglob("*")]:
            if text.is_file():
                name = text.name if text in installed else text.relative_to(unpacked / "info/licenses")
                (folder / package["name"] / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(text, folder / package["name"] / name)
        index.append(f"{package['name']} {package['version']}: {package['license']}\n")
    (folder / "PACKAGES.txt").write_text("".join(index))


def modules_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("lib/libkerata_*.so"))


def needed_libraries(folder: Path) -> dict[str, Path]:
    """What the program and its modules load, in a build or in an unpacked archive."""
    modules = [module for module in modules_in(folder) if module.name not in MODULES_WITHOUT_LIBRARIES]
    return {name: path for binary in (folder / "bin/kerata", *modules) for name, path in libraries_of(binary).items()}


def is_up_to_date(archive: Path, build: Path) -> bool:
    sources = [build / "bin/kerata", *build.glob("lib/libkerata*.so"), *(ROOT / "include").rglob("*"), Path(__file__)]
    sources += [*ROOT.glob("cmake/*"), *(ROOT / name for name in DOCUMENTS if (ROOT / name).exists())]
    return archive.exists() and all(source.stat().st_mtime < archive.stat().st_mtime for source in sources)


def assemble(build: Path, prefix: Path, stage: Path) -> None:
    output_of("cmake", "--install", build, "--prefix", stage)
    bundled = {name: path for name, path in needed_libraries(build).items() if path.is_relative_to(prefix)}
    for name, path in bundled.items():
        shutil.copy(path, stage / "lib" / name)
    for binary in (stage / "bin/kerata", *stage.glob("lib/*.so*")):
        make_portable(binary)
    for name in DOCUMENTS:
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
        for path in needed_libraries(folder / top).values():
            if not path.is_relative_to(folder) and any(path.is_relative_to(place) for place in outside):
                raise SystemExit(f"the packaged program still loads {path}")
        training = ("train", "mlp", "--data", "mnist-5k", "--epochs", "1", "--device", "cpu", "--json")
        output_of(program, *training, folder=folder, environment={"HOME": str(folder)})


def compressed(stage: Path, top: str) -> bytes:
    """An .xz file may be several streams in a row, which lets every core compress some."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        tar.add(stage, top)
    whole = packed.getbuffer()
    parts = [whole[start : start + STREAM_BYTES] for start in range(0, len(whole), STREAM_BYTES)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return b"".join(pool.map(lzma.compress, parts))


def pack(build: Path, prefix: Path, archive: Path, top: str) -> None:
    with tempfile.TemporaryDirectory(dir=build) as folder:
        stage, draft = Path(folder, top), Path(folder, archive.name)
        stage.mkdir()
        assemble(build, prefix, stage)
        draft.write_bytes(compressed(stage, top))
        if (size := draft.stat().st_size) > LARGEST_ARCHIVE_BYTES:
            raise SystemExit(f"the archive has {size / 1e6:.1f} MB, but may have {LARGEST_ARCHIVE_BYTES / 1e6:.0f}")
        verify(draft, top, outside=[build, prefix])
        draft.replace(archive)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--environment", type=Path, required=True, help="the conda prefix that it was built with")
    arguments = parser.parse_args()
    build, prefix = arguments.build.resolve(), arguments.environment.resolve()

    [version] = re.findall(r"CMAKE_PROJECT_VERSION:STATIC=(.+)", (build / "CMakeCache.txt").read_text())
    top = f"kerata-{version}-linux-{platform.machine()}"
    archive = build / f"{top}.tar.xz"
    if not is_up_to_date(archive, build):  # Compressing is slow.
        pack(build, prefix, archive, top)
    print(f"{archive} ({archive.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
