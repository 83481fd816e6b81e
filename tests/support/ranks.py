"""Open MPI jobs on the hosts of `hosts.py`, one rank each."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import hosts


def find_mpirun():
    """The one that belongs to the MPI that Kerata was built with. Exits as skipped if there is none."""
    if not (hosts.BUILD / "lib" / "libkerata_mpi.so").exists():
        hosts.skip("Kerata was built without MPI")
    for line in (hosts.BUILD / "CMakeCache.txt").read_text().splitlines():
        if line.startswith("MPIEXEC_EXECUTABLE:") and Path(path := line.split("=", 1)[1]).exists():
            return path
    return shutil.which("mpirun") or hosts.skip("mpirun was not found")


def write_remote_shell(path, network):
    """A stand-in for ssh, which runs a command on one of the network's hosts and under that host's name."""
    cases = "".join(f"  {host.address}) enter={shlex.quote(' '.join(host.prefix))} ;;\n" for host in network.hosts)
    name = "import socket, sys; socket.sethostname('host' + sys.argv[1].split('.')[-1])"
    run = shlex.quote(f'{shlex.quote(sys.executable)} -SIc {shlex.quote(name)} "$0" && eval "$*"')
    path.write_text(
        f'#!/bin/sh\ncase "$1" in\n{cases}  *) exit 255 ;;\nesac\nexec $enter unshare --uts sh -c {run} "$@"\n'
    )
    path.chmod(0o755)


class Cluster(hosts.Network):
    """`count` hosts, and the words that start a job on them. `folder` is for scratch files."""

    def __init__(self, count, folder):
        super().__init__()
        for _ in range(count):
            self.add_host()
        self.shell = Path(folder) / "remote-shell"
        write_remote_shell(self.shell, self)

    def mpirun(self, ranks, apart=True):
        """With `apart` each rank has a host, and they talk over TCP. Otherwise all share this one, and its memory."""
        words = [find_mpirun(), "--allow-run-as-root", "--bind-to", "none", "--mca", "pml", "ob1"]
        if not apart:
            return [*words, "--mca", "btl", "self,sm", "--oversubscribe"]
        words += ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", self.subnet]
        words += ["--prtemca", "plm_ssh_agent", str(self.shell), "--prtemca", "plm_ssh_no_tree_spawn", "1"]
        return [*words, "--host", ",".join(host.address for host in self.hosts[:ranks])]

    def start(self, commands, apart=True, options=(), **popen):
        """One rank for each command."""
        words = [*self.mpirun(len(commands), apart), *options]
        for number, command in enumerate(commands):
            words += [*([":"] if number else []), "-n", "1", *map(str, command)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(words, text=True, process_group=0, **pipes, **popen)
        self.callback(hosts.stop, process)
        return process
