"""What pip finds on a TPU machine: Python 3.10, and libtpu's wheels, which are for later Pythons only."""

import platform
import shlex
import sys
import zipfile

# pip reads which Python it is on from sys.version_info.
AS_PYTHON_3_10 = """
import collections, runpy, sys
sys.version_info = collections.namedtuple("Version", "major minor micro releaselevel serial")(3, 10, 12, "final", 0)
runpy.run_module("pip", run_name="__main__")"""

# A shell script that stands for `python3`.
PYTHON3 = f"""[ "$1 $2" = "-m pip" ] || exec {shlex.quote(sys.executable)} "$@"
              shift 2; exec {shlex.join([sys.executable, "-c", AS_PYTHON_3_10])} "$@" """


def offer_libtpu(folder, version="0.0.55"):
    """Writes wheels with the real ones' tags, and gives pip's settings for them. Nothing loads the library."""
    folder.mkdir(parents=True)
    info = f"libtpu-{version}.dist-info"
    for python in ("cp311", "cp312", "cp313", "cp314"):
        tag = f"{python}-{python}-manylinux_2_31_{platform.machine()}"
        with zipfile.ZipFile(folder / f"libtpu-{version}-{tag}.whl", "w") as wheel:
            wheel.writestr("libtpu/libtpu.so", "a stand-in")
            metadata = f"Metadata-Version: 2.1\nName: libtpu\nVersion: {version}\nRequires-Python: >=3.11\n"
            wheel.writestr(f"{info}/METADATA", metadata)
            wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
            wheel.writestr(f"{info}/RECORD", "")
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder), "PIP_CONFIG_FILE": "/dev/null"}
