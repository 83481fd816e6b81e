"""Starts `kerata serve`, and speaks its protocol as any client might."""

import json
import queue
import subprocess
from pathlib import Path

import grpc
import hosts
import numpy as np
from google.protobuf import descriptor_pb2, message_factory

FILES = descriptor_pb2.FileDescriptorSet.FromString((hosts.BUILD / "generated/worker.descriptors").read_bytes())
MESSAGES = message_factory.GetMessages(list(FILES.file))
Request, Reply, Graph = (MESSAGES[f"kerata.remote.{name}"] for name in ("Request", "Reply", "Graph"))


def serve(host, *flags, env=None):
    """The process, with its address in `url` and the path of its client.pem in `credentials`."""
    worker = host.start(
        [hosts.KERATA, "serve", "--json", *flags], env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    printed = ""
    while not printed.rstrip().endswith("}"):
        printed += worker.stdout.readline() or worker_failed(worker)
    worker.url, worker.credentials = json.loads(printed)["address"], Path(json.loads(printed)["credentials"])
    return worker


def worker_failed(worker):
    raise RuntimeError(f"kerata serve ended with {worker.wait()}")


def channel_to(worker, credentials):
    target = worker.url.removeprefix("grpc://")
    trusted = grpc.ssl_channel_credentials(credentials.read_bytes())
    return grpc.secure_channel(target, trusted, [("grpc.ssl_target_name_override", "kerata-worker")])


def type_of(dtype, shape=()):
    return {"dtype": dtype.encode(), "shape": shape}


def node(op, shape=(), operands=(), attributes=(), dtype="float32", **rest):
    lists = [{"numbers": numbers} for numbers in attributes]
    return {"op": op.encode(), "type": type_of(dtype, shape), "operands": operands, "attributes": lists, **rest}


class Session:
    def __init__(self, worker, credentials, version=2, scheme="Bearer"):
        self.channel = channel_to(worker, credentials)
        metadata = [("authorization", f"{scheme} " + credentials.read_text().split()[3])]
        call = self.channel.stream_stream("/kerata.remote.Worker/Session", Request.SerializeToString, Reply.FromString)
        self.requests = queue.SimpleQueue()
        self.replies = call(iter(self.requests.get, None), metadata=metadata, timeout=600)
        self.tell(hello={"version": version})

    def __enter__(self):
        try:
            self.welcome = next(self.replies).welcome
        except grpc.RpcError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.requests.put(None)
        self.channel.close()

    def tell(self, **request):
        self.requests.put(Request(**request))

    def ask(self, **request):
        self.tell(**request)
        return next(self.replies)

    def upload(self, handle, array, device=0):
        self.tell(upload={"buffer": handle, "type": type_of(array.dtype.name, array.shape), "device": device})
        self.tell(chunk={"data": array.tobytes()})

    def upload_zeros(self, handle, size):
        self.tell(upload={"buffer": handle, "type": type_of("uint8", [size])})
        self.tell(chunk={"zeros": size})

    def floats(self, handle):
        chunk = self.ask(download=handle).chunk
        return np.frombuffer(chunk.data + bytes(chunk.zeros), np.float32).tolist()

    def compile(self, handle, nodes, results=None, devices=(0,), **options):
        graph = Graph(nodes=nodes, results=[len(nodes) - 1] if results is None else results).SerializeToString()
        return self.ask(compile={"executable": handle, "graph": graph, "devices": devices, **options})


def bytes_in_use(worker, credentials):
    with Session(worker, credentials) as session:
        return session.welcome.bytes_in_use
