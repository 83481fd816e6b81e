"""Whatever a client sends, the worker goes on serving, and ends up with the memory that it had."""

import contextlib
import resource
import tempfile
import unittest
from pathlib import Path

import grpc
import hosts
import numpy as np
from workers import Graph, Session, bytes_in_use, channel_to, node, serve, type_of

MB = 10**6
BYTE = type_of("uint8")
X = node("parameter", [3])
SQUARE = [X, node("multiply", [3], [0, 0])]
IMAGE = node("parameter", [1, 4, 4, 1])
LOOP = node("scan", [], [0], [[2], [1], [0], [0]], bodies=[{"nodes": SQUARE, "results": [1]}])
TRUE = [X, node("constant", dtype="bool", constant=b"\1")]


def body(nodes):
    return {"nodes": nodes, "results": [len(nodes) - 1]}


def around(op, bodies, attributes=()):
    """A graph that gives the first result of an op with these bodies."""
    return [X, node(op, [], [0], attributes, bodies=list(map(body, bodies))), node("result", [3], [1], [[0]])]


def composite(operand, bodies):
    return node("composite", [], [operand], [list(b"own"), []], bodies=list(map(body, bodies)))


def composites(count, plain):
    nodes = [X, node("sin", [3], [0])]
    for _ in range(count):
        nodes += [composite(len(nodes) - 1, [plain]), node("result", [3], [len(nodes)], [[0]])]
    return nodes


def chain(op, length, attributes=()):
    return [X, *(node(op, [3], [i], attributes) for i in range(length))]


def moves_between_additions_of_zero(length):
    """Simplifying leaves only the moves."""
    nodes = [X, node("constant", constant=bytes(4)), node("broadcast", [3], [1], [[]]), node("sin", [3], [0])]
    for _ in range(length):
        nodes += [node("reverse", [3], [len(nodes) - 1], [[0]]), node("add", [3], [len(nodes), 2])]
    return nodes


def scan_of(nodes):
    return around("scan", [nodes], [[1], [1], [0], [0]])


def nested_scans(depth):
    nodes = SQUARE
    for _ in range(depth):
        nodes = scan_of(nodes)
    return nodes


MALFORMED = [
    ("no op", [X, node("system", [3], [0])]),
    ("no type of element", [node("parameter", [3], dtype="float64")]),
    ("not from 0", [node("parameter", [-3])]),
    ("too large", [node("parameter", [0, 2**30, 2**30])]),
    ("32 axes", [node("parameter", [1] * 33)]),
    ("a client may use", [node("iota", [2**30], [], [[0]])]),
    ("before it is defined", [X, node("negate", [3], [1])]),
    ("2 operand(s)", [X, node("add", [3], [0])]),
    ("not float32(300,)", [X, node("negate", [300], [0])]),
    ("expects float32(3,)", [X, node("parameter", [4]), node("add", [3], [0, 1])]),
    ("must come first", [*SQUARE, X]),
    ("12 bytes, not 4", [node("constant", [3], constant=bytes(4))]),
    ("0 or 1", [node("constant", [1], dtype="bool", constant=b"\2")]),
    ("cannot slice", [X, node("slice", [9], [0], [[0], [9], [1]])]),
    ("is missing", [X, node("slice", [2], [0], [[0], [2]])]),
    ("an attribute is", [X, node("pad", [3], [0], [[2**62], [2**62], [2**62]])]),
    ("no such reduction", [X, node("reduce", [], [0], [[7], [0]])]),
    ("at least 1", [IMAGE, node("reduce_window", [1, 4, 4, 1], [0], [[1], [1, 1], [0, 0], [0, 0], [0, 0]])]),
    ("no result 1", [X, LOOP, node("result", [3], [1], [[1]])]),
    ("no result 0", [X, node("result", [3], [0], [[0]])]),
    ("only a result may read", [X, LOOP]),
    ("nested more than 32 deep", nested_scans(33)),
    ("one bool scalar", around("while", [SQUARE, SQUARE])),
    ("takes 2 bodies", around("while", [TRUE])),
    ("comes out as bool", around("while", [TRUE, TRUE])),
    ("expects int32", around("cond", [SQUARE])),
    ("must be float32(4,)", around("call", [[node("parameter", [4])]])),
    ("takes 0 bodies", [X, node("negate", [3], [0], bodies=[body(SQUARE)])]),
    ("takes 1 body, not 2", [X, composite(0, [SQUARE, SQUARE])]),
    ("in a row", composites(257, chain("reverse", 1, [[0]]))),
    ("ops deep", chain("sin", 50_000)),
    ("in a row", chain("reverse", 257, [[0]])),
    ("in a row", moves_between_additions_of_zero(24_000)),
    ("in a row", scan_of(moves_between_additions_of_zero(257))),
    ("more results and operands than it has nodes", [X, node("concatenate", [3 * 70_000], [0] * 70_000, [[0]])]),
]

VIOLATIONS = [
    ("followed by its chunks", [{"chunk": {"data": b"x"}}]),
    ("followed by its chunks", [{"upload": {"buffer": 9, "type": BYTE}}, {"download": 9}]),
    ("longer than", [{"upload": {"buffer": 9, "type": BYTE}}, {"chunk": {"data": b"xy"}}]),
    ("longer than", [{"upload": {"type": BYTE}}, {"chunk": {"data": b"xy", "zeros": 2**64 - 1}}]),
    ("is in use", [{"upload": {"buffer": 1, "type": BYTE}}]),
    ("no executable 1", [{"run": {"executable": 1}}]),
    ("no known kind", [{}]),
]


class ProtocolTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.host = cls.enterClassContext(hosts.Network()).add_host()
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.credentials = cls.folder / "keys/client.pem"
        cls.security = ["--credentials", cls.folder / "keys"]
        flags = ["--listen", cls.host.address, *cls.security, "--memory-limit", "200"]
        cls.worker = serve(cls.host, "--device", "cpu", *flags)

    def session(self, **options):
        return Session(self.worker, self.credentials, **options)

    def expect_service(self):
        with self.session() as session:
            session.upload(1, np.float32([1, 2, 3]))
            session.compile(2, SQUARE)
            session.ask(run={"executable": 2, "arguments": [1], "first_result": 3, "repeats": 1})
            self.assertEqual(session.floats(3), [1, 4, 9])

    def setUp(self):
        self.expect_service()
        self.resident = hosts.resident_bytes(self.worker)

    def tearDown(self):
        self.expect_service()
        hosts.wait_until(lambda: bytes_in_use(self.worker, self.credentials) == 0, "the worker to free all")
        hosts.wait_until(lambda: hosts.resident_bytes(self.worker) < self.resident + 20 * MB, "its memory to fall")

    def expect_failure(self, reply, words):
        self.assertIn(words, reply.failure.message.decode())

    def test_a_wrong_token(self):
        wrong = self.folder / "wrong.pem"
        text = self.credentials.read_text()
        wrong.write_text(text.replace(text.split()[3], "0" * 64))
        for file, words in [
            (wrong, "refused the token"),
            ("", "not one of this user's workers"),
            (__file__, "is not a file that"),
        ]:
            result = self.host.run(
                [hosts.KERATA, "devices", "--device", self.worker.url], {"KERATA_CREDENTIALS": str(file)}
            )
            self.assertEqual(result.returncode, 2)
            self.assertIn(words, result.stderr)

    def test_the_scheme_may_be_in_any_case(self):
        with Session(self.worker, self.credentials, scheme="bearer") as session:
            self.assertTrue(session.welcome.ListFields())

    def test_no_token(self):
        with channel_to(self.worker, self.credentials) as channel, self.assertRaises(grpc.RpcError) as caught:
            next(channel.stream_stream("/kerata.remote.Worker/Session")(iter([])))
        self.assertEqual(caught.exception.code(), grpc.StatusCode.UNAUTHENTICATED)

    def test_credentials_are_private_and_the_key_stays_with_the_worker(self):
        self.assertEqual([file.stat().st_mode & 0o777 for file in self.credentials.parent.iterdir()], [0o600] * 2)
        self.assertNotIn("PRIVATE KEY", self.credentials.read_text())

    def test_the_health_check_needs_no_token(self):
        with channel_to(self.worker, self.credentials) as channel:
            self.assertEqual(channel.unary_unary("/grpc.health.v1.Health/Check")(b""), b"\x08\x01")  # SERVING

    def test_another_version(self):
        with self.assertRaisesRegex(grpc.RpcError, "version 2 .* client 1"), self.session(version=1):
            pass

    def test_malformed_graphs(self):
        with self.session() as session:
            for words, nodes in MALFORMED:
                with self.subTest(words):
                    self.expect_failure(session.compile(1, nodes), words)
            self.expect_failure(session.ask(compile={"graph": b"\xff\xff"}), "cannot be parsed")
            self.expect_failure(session.compile(1, SQUARE, results=[2]), "before it is defined")
            self.expect_failure(session.compile(1, SQUARE, results=[0] * 70_000), "over 65536 more results")
            empty_nodes = Graph(nodes=[{}]).SerializeToString() * 2 * MB
            self.expect_failure(session.ask(compile={"graph": empty_nodes}), "the graph does not fit")
            self.expect_failure(session.compile(1, SQUARE, devices=[1]), "no device 1")
            self.expect_failure(session.compile(1, SQUARE, devices=[0, 0]), "none twice")
            self.expect_failure(session.compile(1, SQUARE, state=2), "does not fit")

    def test_graphs_at_the_limits_run(self):
        with self.session() as session:
            session.upload(0, np.float32([1, 0, 0]))
            for i, (nodes, expected) in enumerate(
                [(nested_scans(32), [1, 0, 0]), (chain("reverse", 255, [[0]]), [0, 0, 1])]
            ):
                session.compile(10 + i, nodes)
                session.ask(run={"executable": 10 + i, "arguments": [0], "first_result": 20 + i, "repeats": 1})
                self.assertEqual(session.floats(20 + i), expected)

    def test_a_graph_of_thousands_of_composites_is_taken(self):
        with self.session() as session:
            self.assertTrue(session.compile(1, composites(5000, [X])).HasField("statistics"))

    def test_an_endless_loop_ends_with_an_interrupt_or_with_its_client(self):
        with self.session() as session:
            session.upload(1, np.float32([1, 0, 0]))
            session.compile(2, around("while", [TRUE, SQUARE]))
            endless = {"executable": 2, "arguments": [1], "repeats": 1}
            session.tell(run=endless | {"first_result": 3})
            session.tell(run=endless | {"first_result": 4})
            self.expect_failure(session.ask(interrupt=3), "interrupted")
            self.expect_service()

    def test_wrong_buffers(self):
        with self.session() as session:
            session.compile(1, SQUARE)
            session.upload(2, np.float32([1, 2]))
            session.upload(3, np.uint8([2]).view(bool))
            session.upload(4, np.float32([1, 2, 3]), device=5)
            cases = [
                ([2], "must be float32(3,)"),
                ([3], "0 or 1"),
                ([4], "no device 5"),
                ([1], "no buffer"),
                ([], "takes 1"),
            ]
            for result, (arguments, words) in enumerate(cases, start=10):
                run = {"executable": 1, "arguments": arguments, "first_result": result, "repeats": 1}
                self.expect_failure(session.ask(run=run), words)
                self.expect_failure(session.ask(download=result), words)

    def test_breaking_the_protocol_ends_the_session(self):
        for words, requests in VIOLATIONS:
            with self.subTest(words), self.session() as session:
                session.upload_zeros(1, 30 * MB)
                for request in requests:
                    session.tell(**request)
                reply = next(session.replies)
                self.expect_failure(reply, words)
                self.assertTrue(reply.failure.ends_session)

    def test_oversized_requests(self):
        with self.session() as session:
            session.upload_zeros(1, 150 * MB)
            session.upload_zeros(2, 150 * MB)
            self.expect_failure(session.ask(download=2), "a client may use 200 MB")
            self.assertGreater(hosts.resident_bytes(self.worker), self.resident + 100 * MB)
            session.compile(3, [node("iota", [20 * MB], [], [[0]])])
            self.expect_failure(session.ask(run={"executable": 3, "first_result": 4, "repeats": 1}), "does not fit")
            session.tell(free={"handles": [1]})
            self.assertTrue(session.ask(run={"executable": 3, "first_result": 5, "repeats": 1}).HasField("done"))
            with self.assertRaises(grpc.RpcError) as caught:
                session.ask(compile={"graph": bytes(17 << 20)})
            self.assertEqual(caught.exception.code(), grpc.StatusCode.RESOURCE_EXHAUSTED)

    def test_clients_are_kept_apart(self):
        with contextlib.ExitStack() as stack:
            sessions = [stack.enter_context(self.session()) for _ in range(8)]
            for i, session in enumerate(sessions):
                session.upload(1, np.float32([i, i, i]))
                session.upload(100 + i, np.float32([i]))
            for i, session in enumerate(sessions):
                self.assertEqual(session.floats(1), [i, i, i])
            self.expect_failure(sessions[0].ask(download=101), "no buffer 101")

    def test_a_client_too_many_is_refused_until_another_leaves(self):
        def is_admitted(stack):
            try:
                return stack.enter_context(self.session())
            except grpc.RpcError as error:
                self.assertIn("it has 64 clients", error.details())
                return None

        with contextlib.ExitStack() as most:
            for _ in range(63):
                hosts.wait_until(lambda: is_admitted(most), "a place")
            for _ in range(2):
                with contextlib.ExitStack() as last:
                    hosts.wait_until(lambda: is_admitted(last), "the last place")
                    self.assertIsNone(is_admitted(last))

    def test_a_worker_that_cannot_start_a_thread_refuses_the_client(self):
        """A cap on its address space leaves room for the stacks of only some of a session's threads."""
        stack_bytes, _ = resource.getrlimit(resource.RLIMIT_STACK)
        if stack_bytes == resource.RLIM_INFINITY:
            self.skipTest("the size of a thread's stack is not known")
        for stacks in (1.5, 2.5):
            worker = serve(self.host, "--device", "cpu", "--listen", f"{self.host.address}:0", *self.security)
            bytes_in_use(worker, self.credentials)
            mapped = int(Path(f"/proc/{worker.pid}/statm").read_text().split()[0]) * resource.getpagesize()
            _, most = resource.prlimit(worker.pid, resource.RLIMIT_AS)
            resource.prlimit(worker.pid, resource.RLIMIT_AS, (mapped + int(stacks * stack_bytes), most))
            with contextlib.ExitStack() as sessions, self.assertRaises(grpc.RpcError) as caught:
                for _ in range(32):
                    sessions.enter_context(Session(worker, self.credentials)).ask(download=1)
            self.assertEqual(caught.exception.code(), grpc.StatusCode.RESOURCE_EXHAUSTED)
            resource.prlimit(worker.pid, resource.RLIMIT_AS, (most, most))
            self.assertEqual(bytes_in_use(worker, self.credentials), 0)


if __name__ == "__main__":
    hosts.isolate()
    unittest.main()
