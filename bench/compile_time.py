"""Times the compiling of a program that includes <kerata/kerata.h> and trains `mlp`."""

import argparse
import os
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def seconds_to_compile(compiler: str, level: str) -> float:
    source = ROOT / "tests/install/project/main.cpp"
    start = time.perf_counter()
    subprocess.run([compiler, "-std=c++20", level, f"-I{ROOT / 'include'}", "-c", source, "-o", os.devnull], check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compilers", nargs="*", default=["c++"])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    for compiler in arguments.compilers:
        print(subprocess.check_output([compiler, "--version"], text=True).splitlines()[0])
        for level in ("-O0", "-O2"):
            times = [seconds_to_compile(compiler, level) for _ in range(arguments.repeats)]
            print(f"  {level}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")


if __name__ == "__main__":
    main()
