import socket
import subprocess
import sys
import time
import unittest

import hosts

ECHO = """
import socket
server = socket.create_server(("", 7))
print(flush=True)
while True:
    with server.accept()[0] as peer:
        while data := peer.recv(1 << 20):
            peer.sendall(data)
"""


class HostsTest(unittest.TestCase):
    def setUp(self):
        self.network = self.enterContext(hosts.Network())

    def connect(self, host):
        host.start([sys.executable, "-c", ECHO], stdout=subprocess.PIPE).stdout.readline()
        return self.enterContext(socket.create_connection((host.address, 7), timeout=30))

    def test_hosts_reach_each_other(self):
        server, client = self.network.add_host(), self.network.add_host()
        self.connect(server)
        call = f"import socket; print(socket.create_connection(('{server.address}', 7)).getsockname()[0])"
        self.assertEqual(client.run([sys.executable, "-c", call]).stdout.strip(), client.address)

    def test_a_delay_holds_each_way_and_keeps_the_data(self):
        peer = self.connect(self.network.add_host(delay=0.02))
        for message in (b"x", bytes(range(256)) * 200):
            start = time.monotonic()
            peer.sendall(message)
            with peer.makefile("rb") as replies:
                self.assertEqual(replies.read(len(message)), message)
            self.assertGreaterEqual(time.monotonic() - start, 0.04)

    def test_an_unplugged_host_is_silent(self):
        host = self.network.add_host()
        peer = self.connect(host)
        host.unplug()
        peer.settimeout(0.2)
        peer.sendall(b"x")
        self.assertRaises(TimeoutError, peer.recv, 1)


if __name__ == "__main__":
    hosts.isolate()
    unittest.main()
