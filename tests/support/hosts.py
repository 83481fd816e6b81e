"""Hosts for tests of real processes: network namespaces on one switch, which reach each other and nothing else.

    if __name__ == "__main__":
        hosts.isolate()
        unittest.main()

    with hosts.Network() as network:
        worker, laptop = network.add_host(), network.add_host(delay=0.02)
        server = worker.start([hosts.KERATA, "serve", "--listen", f"{worker.address}:8470"])
        result = laptop.run([hosts.KERATA, "devices"])

Hosts share the file system and the process table. The test itself is on the switch too, at `Network.address`.
"""

import atexit
import contextlib
import os
import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

BUILD = Path(os.environ.get("KERATA_TEST_BUILD", Path(__file__).parents[2] / "build"))
KERATA = str(BUILD / "bin" / "kerata")
SKIPPED = 77

ISOLATED = "KERATA_TEST_ISOLATED"
UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]


def isolate():
    """Runs this script again in a user and a network namespace of its own, or exits as skipped if it cannot."""
    if ISOLATED in os.environ:
        ip("link set lo up")
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the hosts' processes end too.
        return
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if missing := [tool for tool in ("ip", "unshare", "nsenter") if not shutil.which(tool)]:
        skip(f"{' and '.join(missing)} not found; install iproute2 and util-linux")
    probe = "ip link add name near type veth peer name far && ip link add name switch type bridge"
    trial = subprocess.run([*UNSHARE, "sh", "-c", probe], capture_output=True, text=True)
    if trial.returncode != 0:
        skip(f"cannot make network namespaces: {trial.stderr.strip()}")
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    os.execvpe(UNSHARE[0], [*UNSHARE, *sys.orig_argv], environment | {ISOLATED: "1"})


def skip(reason):
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


def ip(arguments, prefix=()):
    subprocess.run([*prefix, "ip", *arguments.split()], check=True)


def wait_until(condition, what, seconds=60):
    """Gives the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return value


def stop(process):
    """Kills a process that `Host.start` gave, with its children."""
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    with process:  # Closes its pipes, and waits.
        pass


def resident_bytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class DelayLine:
    """Carries each Ethernet frame from one interface to another, late. Not every kernel has `tc netem`."""

    SOL_PACKET, PACKET_VNET_HDR, PACKET_IGNORE_OUTGOING, ETH_P_ALL = 263, 15, 23, 3

    def __init__(self, one, other, seconds):
        self.seconds = seconds
        self.ends = [self.open(one), self.open(other)]
        for source, sink in (self.ends, self.ends[::-1]):
            frames = queue.SimpleQueue()
            threading.Thread(target=self.receive, args=(source, frames), daemon=True).start()
            threading.Thread(target=self.deliver, args=(frames, sink), daemon=True).start()

    def open(self, interface):
        end = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        end.setsockopt(self.SOL_PACKET, self.PACKET_VNET_HDR, 1)  # Keeps offloaded checksums and segments whole.
        end.setsockopt(self.SOL_PACKET, self.PACKET_IGNORE_OUTGOING, 1)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        end.bind((interface, self.ETH_P_ALL))
        return end

    def receive(self, source, frames):
        with source, contextlib.suppress(OSError):  # Until the interface is removed.
            while frame := source.recv(1 << 17):
                frames.put((time.monotonic() + self.seconds, frame))
        frames.put(None)

    def deliver(self, frames, sink):
        for due, frame in iter(frames.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            with contextlib.suppress(OSError):  # A wire may lose a frame.
                sink.send(frame)


class Host:
    """A network namespace whose interface `eth0` has `address`. `prefix` before a command runs it there."""

    def __init__(self, address, port, cleanup):
        self.address, self.port, self.cleanup = address, port, cleanup
        holder = ["unshare", "--net", "sh", "-c", "echo && exec cat"]
        self.holder = cleanup.enter_context(subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        self.holder.stdout.readline()
        self.prefix = ["nsenter", f"--net=/proc/{self.holder.pid}/ns/net"]
        ip(f"link add name {port} up type veth peer name eth0 netns {self.holder.pid}")
        cleanup.callback(ip, f"link delete {port}")
        for setting in ("link set lo up", f"address add {address}/24 dev eth0", "link set eth0 up"):
            ip(setting, self.prefix)

    def start(self, command, env=None, **options):
        """A `Popen` that ends with the network at the latest. `env` adds to the environment."""
        process = subprocess.Popen(
            [*self.prefix, *map(str, command)], env=os.environ | (env or {}), text=True, process_group=0, **options
        )
        self.cleanup.callback(stop, process)
        return process

    def run(self, command, env=None, timeout=300):
        """A `CompletedProcess` with both outputs."""
        process = self.start(command, env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        stdout, stderr = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def unplug(self):
        """From now on its packets vanish, and nobody is told."""
        ip(f"link set {self.port} down")

    def plug_in(self):
        ip(f"link set {self.port} up")

    def limit_rate(self, bits_a_second):
        """Slows what this host sends."""
        shaper = f"tc qdisc replace dev eth0 root tbf rate {int(bits_a_second)}bit burst 128kb latency 100ms"
        subprocess.run([*self.prefix, *shaper.split()], check=True)


class Network(contextlib.ExitStack):
    """A switch and its hosts. Closing it kills all that they run. There is one at a time."""

    subnet = "10.84.70.0/24"
    address = "10.84.70.254"

    def __init__(self):
        if ISOLATED not in os.environ:
            raise RuntimeError("call hosts.isolate() first, so that the machine's own network is left alone")
        super().__init__()
        atexit.register(self.close)
        self.hosts = []
        ip("link add name switch address 02:00:00:00:00:01 up type bridge")
        self.callback(ip, "link delete switch")
        ip(f"address add {self.address}/24 dev switch")

    def add_host(self, delay=0.0):
        """`delay` is in seconds, each way between the host and the switch."""
        number = len(self.hosts) + 1
        host = Host(f"10.84.70.{number}", f"port{number}", self)
        if delay:
            ip(f"link add name late{number} up type veth peer name line{number}")
            self.callback(ip, f"link delete late{number}")
            ip(f"link set line{number} up")
            DelayLine(host.port, f"line{number}", delay)
        ip(f"link set {f'late{number}' if delay else host.port} master switch")
        self.hosts.append(host)
        return host


def plugins_for_several_hosts():
    """The stand-in of tests/hosts, and the plugin that it computes through."""
    return BUILD / "test-plugins/libseveral_hosts_plugin.so", (
        BUILD / "share/kerata/plugins/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
    )
