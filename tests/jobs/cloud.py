"""A stand-in for as much of Google Cloud as `gcloud compute tpus` and `gcloud storage cat` talk to.

Each host of a node is an sshd on a loopback address of its own, with its own processes and a disk in memory, and it
runs its start-up script as a real one does. The shapes of requests are those that gcloud's source sends and reads. The
texts of errors are those that users of the real service have reported.
"""

import base64
import contextlib
import hashlib
import http.server
import itertools
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import threading
import urllib.parse
from pathlib import Path

import tpu_runtime
from hosts import wait_until
from job_case import processes, words_in

TOOLS = Path(os.environ.get("KERATA_TEST_CLOUD_TOOLS", "/nonexistent"))
PROJECT, ZONE, USER = "test-project", "us-west4-a", "tester"
LOCATION = f"projects/{PROJECT}/locations/{ZONE}"

# Ways in which a create may go wrong after it was accepted.
NO_CAPACITY = {"operation": {"code": 8, "message": f'There is no more capacity in the zone "{ZONE}"'}}
INTERNAL_ERROR = {"operation": {"code": 13, "message": "an internal error has occurred"}, "leaves_node": True}

BOOT = """
    mount -t tmpfs disk "$DISK" && mount -t tmpfs hidden "$LAPTOP" && mount -t tmpfs logs /var/log || exit
    sh startup-script
    # As root, sshd would want more users than this namespace has.
    unshare --user --map-user=1000 --map-group=1000 "$SSHD" -D -e -f sshd_config &
    wait"""


class ApiError(Exception):
    """The HTTP code, the status and the message."""


class Node:
    """Its first host. `others` are the rest of a slice."""

    def __init__(self, cloud, name, fields):
        self.cloud, self.name, self.number = cloud, name, next(cloud.numbers)
        self.address = f"127.0.1.{self.number}"
        self.folder = cloud.folder / name
        self.folder.mkdir()
        self.process = None
        cores = int(fields.get("acceleratorType", "-8").split("-")[1])
        self.others = [Node(cloud, f"{name}-w{i}", {"metadata": fields["metadata"]}) for i in range(1, cores // 8)]
        addresses = [host.address for host in (self, *self.others)]
        self.fields = fields | {
            "name": f"{LOCATION}/nodes/{name}",
            "id": str(self.number),
            "apiVersion": "V2",
            "state": "CREATING",
            "networkEndpoints": [{"ipAddress": each, "accessConfig": {"externalIp": each}} for each in addresses],
        }

    def boot(self):
        subprocess.run([TOOLS / "bin/ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self.folder / "key"], check=True)
        environment = self.cloud.environment(self.folder / "gcloud") | self.cloud.on_nodes
        settings = {
            "ListenAddress": self.address,
            "HostKey": self.folder / "key",
            "AuthorizedKeysFile": self.folder / "authorized_keys",
            "PidFile": "none",
            "StrictModes": "no",
            "PasswordAuthentication": "no",
            "SetEnv": shlex.join(f"{name}={value}" for name, value in environment.items()),
        }
        (self.folder / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        (self.folder / "startup-script").write_text(self.fields.get("metadata", {}).get("startup-script", ""))
        places = {"DISK": self.cloud.disk, "LAPTOP": self.cloud.laptop, "SSHD": TOOLS / "bin/sshd", "HOME": self.folder}
        with open(self.folder / "console", "w") as console:
            self.process = subprocess.Popen(
                ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "-c", BOOT],
                cwd=self.folder,
                env=environment | places,
                stdout=console,
                stderr=console,
            )
        wait_until(self.listens, "sshd")
        for host in self.others:
            host.boot()
        self.fields["state"] = "READY"

    def listens(self):
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "console").read_text())
        with socket.socket() as probe:
            return probe.connect_ex((self.address, 22)) == 0

    def authorize(self, metadata):
        self.fields["metadata"] = metadata
        entries = metadata["ssh-keys"].split("\n")
        keys = [entry.removeprefix(f"{USER}:") for entry in entries if entry.startswith(f"{USER}:")]
        (self.folder / "authorized_keys").write_text("\n".join(keys) + "\n")
        for host in self.others:
            host.authorize(metadata)

    def files(self, pattern):
        """On its disk."""
        return sorted(Path(f"/proc/{self.process.pid}/root{self.cloud.disk}").glob(pattern))

    def signal(self, number, is_wanted):
        """Signals those of its processes whose arguments are wanted, and counts them."""
        own, count = os.readlink(f"/proc/{self.process.pid}/ns/mnt"), 0
        for process in processes():
            with contextlib.suppress(OSError):
                if os.readlink(process / "ns/mnt") == own and is_wanted(words_in(process / "cmdline") or [""]):
                    os.kill(int(process.name), number)
                    count += 1
        return count

    def drop_connections(self):
        return self.signal(signal.SIGKILL, lambda words: words[0].startswith(("sshd-session:", f"sshd: {USER}")))

    def preempt(self):
        self.fields["state"] = "PREEMPTED"
        self.power_off()

    def power_off(self):
        """Ends every process, and with them the disk."""
        for host in self.others:
            host.power_off()
        if self.process:
            self.process.kill()
            self.process.wait()


class Cloud(contextlib.ExitStack):
    """`laptop` is the folder that nodes must not see, and `disk` is where each has its own."""

    def __init__(self, folder, laptop, disk):
        super().__init__()
        self.folder, self.laptop, self.disk = folder, laptop, disk
        self.nodes, self.operations, self.objects = {}, {}, {}
        self.creations = []  # What becomes of the next creates: one of the above, a function of the node, or None.
        self.denied, self.denied_to_nodes = set(), set()  # Permissions.
        self.is_asked_by_node = False
        self.has_quota = True
        self.queued, self.has_capacity = {}, True
        self.created, self.deleted = [], []
        self.numbers = itertools.count(1)
        self.lock = threading.RLock()

        self.server = self.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        self.server.cloud = self
        self.address = f"http://127.0.0.1:{self.server.server_port}"
        self.on_nodes = tpu_runtime.offer_libtpu(folder / "wheels") | {
            "PATH": f"{folder}/programs:{TOOLS}/bin:/usr/bin:/bin",
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_TPU": f"{self.address}/as-node/",  # In place of a login.
        }
        (folder / "programs").mkdir()
        (folder / "programs/python3").write_text(f"#!/bin/sh\n{tpu_runtime.PYTHON3}\n")
        (folder / "programs/python3").chmod(0o755)
        threading.Thread(target=self.server.serve_forever).start()
        self.callback(lambda: [node.power_off() for node in self.nodes.values()])
        self.callback(self.server.shutdown)

    def environment(self, settings):
        """With these, gcloud looks for no metadata server, no login and no update, and libtpu for no server either."""
        settings.mkdir()
        return {
            "PATH": f"{TOOLS}/bin:/usr/bin:/bin",
            "CLOUDSDK_CONFIG": str(settings),
            "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
            "CLOUDSDK_AUTH_DISABLE_CREDENTIALS": "true",
            "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
            "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
            "CLOUDSDK_CORE_DISABLE_PROMPTS": "1",
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_TPU": f"{self.address}/",
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE": f"{self.address}/compute/v1/",
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE": f"{self.address}/storage/v1/",
            "CLOUDSDK_PYTHON": f"{TOOLS}/bin/python",
            "TPU_SKIP_MDS_QUERY": "1",
            "TPU_ACCELERATOR_TYPE": "v5litepod-8",
            "TPU_WORKER_HOSTNAMES": "localhost",
            "TPU_WORKER_ID": "0",
            "ALLOW_MULTIPLE_LIBTPU_LOAD": "1",
            "TPU_LOG_DIR": "disabled",
        }

    def answer(self, method, path, query, body):
        self.is_asked_by_node = path.startswith("/as-node/")
        path = path.removeprefix("/as-node")
        if path == f"/compute/v1/projects/{PROJECT}":
            self.require("compute.projects.get", "Required '{}' permission for 'projects/test-project'")
            return {"name": PROJECT, "commonInstanceMetadata": {}}
        if match := re.fullmatch(r"(?:/download)?/storage/v1/b/([^/]+)/o/(.+)", path):
            return self.read_object(*match.groups(), query)
        if match := re.fullmatch(f"/v2/({LOCATION}/operations/.+)", path):
            return self.operations[match[1]]
        if (method, path) == ("POST", f"/v2/{LOCATION}/nodes"):
            return self.create(query["nodeId"], body)
        if (method, path) == ("GET", f"/v2/{LOCATION}/nodes"):
            self.require("tpu.nodes.list")
            return {"nodes": [node.fields for node in self.nodes.values()]}
        if match := re.fullmatch(f"/v2/{LOCATION}/nodes/([^:]+)(:getGuestAttributes)?", path):
            return self.act_on_node(method, match[1], body)
        if match := re.fullmatch(f"/v2/{LOCATION}/queuedResources(?:/(.+))?", path):
            return self.act_on_queue(method, match[1], query, body)
        raise ApiError(404, "NOT_FOUND", f"the stand-in has no {method} {path}")

    def require(self, permission, message=f"Permission '{{}}' denied on '{LOCATION}'"):
        if permission in (self.denied_to_nodes if self.is_asked_by_node else self.denied):
            raise ApiError(403, "PERMISSION_DENIED", message.format(permission))

    def operation(self, **result):
        name = f"{LOCATION}/operations/operation-{len(self.operations)}"
        self.operations[name] = {"name": name, "done": True, **result}
        return {"name": name, "done": False}

    def create(self, name, fields):
        self.require("tpu.nodes.create")
        if not self.has_quota:
            limit = "TPUV5sPerProjectPerZoneForTPUAPI"
            raise ApiError(
                429, "RESOURCE_EXHAUSTED", f"Quota limit '{limit}' has been exceeded. Limit: 0 in zone {ZONE}."
            )
        fate = (self.creations.pop(0) if self.creations else None) or {}
        failure = {} if callable(fate) else fate
        if not failure or failure.get("leaves_node"):
            node = self.nodes[name] = Node(self, name, fields)
        if failure:
            return self.operation(error=failure["operation"])
        node.boot()
        self.created.append(node)
        if callable(fate):
            fate(node)
        return self.operation(response={"@type": "type.googleapis.com/google.cloud.tpu.v2.Node", **node.fields})

    def act_on_node(self, method, name, body):
        self.require({"PATCH": "tpu.nodes.update", "DELETE": "tpu.nodes.delete"}.get(method, "tpu.nodes.get"))
        if not (node := self.nodes.get(name)):
            raise ApiError(404, "NOT_FOUND", f"Resource '{LOCATION}/nodes/{name}' was not found")
        if method == "GET":
            return node.fields
        if method == "POST":
            keys = [(host.folder / "key.pub").read_text().split()[1] for host in (node, *node.others)]
            items = [[{"namespace": "hostkeys", "key": "ssh-ed25519", "value": key}] for key in keys]
            return {"guestAttributes": [{"queryValue": {"items": each}} for each in items]}
        if method == "PATCH":
            node.authorize(body["metadata"])
        else:
            self.nodes.pop(name).power_off()
            self.deleted.append(name)
        return self.operation(response={"name": node.fields["name"]})

    def act_on_queue(self, method, name, query, body):
        """A request is granted when it is looked at while there is capacity."""
        if method == "POST":
            full_name = f"{LOCATION}/queuedResources/{query['queuedResourceId']}"
            queued = body | {"name": full_name, "state": {"state": "WAITING_FOR_RESOURCES"}}
            self.queued[query["queuedResourceId"]] = queued
            return self.operation(response=queued)
        if name is None:
            return {"queuedResources": list(self.queued.values())}
        if not (queued := self.queued.get(name)):
            raise ApiError(404, "NOT_FOUND", f"Resource '{LOCATION}/queuedResources/{name}' was not found")
        [spec] = queued["tpu"]["nodeSpec"]
        if method == "DELETE":
            if spec["nodeId"] in self.nodes:
                if query.get("force", "").lower() != "true":
                    raise ApiError(400, "FAILED_PRECONDITION", "the queued resource still has a node")
                self.act_on_node(method, spec["nodeId"], body)
            return self.operation(response={"name": self.queued.pop(name)["name"]})
        if queued["state"]["state"] == "WAITING_FOR_RESOURCES" and self.has_capacity:
            self.create(spec["nodeId"], spec["node"])
            queued["state"] = {"state": "ACTIVE"}
        return queued

    def read_object(self, bucket, name, query):
        self.require("storage.objects.get", "tester does not have {} access to the Google Cloud Storage object.")
        if (contents := self.objects.get(f"gs://{bucket}/{name}")) is None:
            raise ApiError(404, "NOT_FOUND", f"No such object: {bucket}/{name}")
        if query.get("alt") == "media":
            return contents
        digest = base64.b64encode(hashlib.md5(contents).digest()).decode()
        link = f"{self.address}/download/storage/v1/b/{bucket}/o/{name}?generation=1&alt=media"
        return {"bucket": bucket, "name": name, "size": str(len(contents)), "md5Hash": digest, "mediaLink": link}


class Handler(http.server.BaseHTTPRequestHandler):
    def respond(self):
        url = urllib.parse.urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        code, cloud = 200, self.server.cloud
        try:
            with cloud.lock:
                answer = cloud.answer(
                    self.command, urllib.parse.unquote(url.path), dict(urllib.parse.parse_qsl(url.query)), body
                )
        except ApiError as error:
            code, status, message = error.args
            answer = {"error": {"code": code, "status": status, "message": message, "errors": [{"message": message}]}}
        payload = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        with contextlib.suppress(ConnectionError):  # The caller may have been killed.
            self.send_response(code)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
