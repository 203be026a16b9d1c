"""A mock of Compute Engine on loopback, whose VMs are test machines.

It holds each request against Google's discovery document. Every operation needs a second look, a VM is not
found until its insert is done, a list has one VM on each page, and every seventh request is throttled.
"""

import functools
import http.server
import itertools
import json
import re
import threading
import unittest
import urllib.parse

from machines import ENGINES, Metadata, network_of, write_program
from servers import Server

TYPES = {
    "string": str,
    "boolean": bool,
    "integer": int,
    "number": (int, float),
    "array": list,
    "object": dict,
}


class Refusal(Exception):
    """Its arguments are an HTTP status and a message, and may go on with a reason."""


@functools.cache
def discovery():
    for path in ENGINES.glob("lib/python3*/site-packages/googleapiclient/*/documents/compute.v1.json"):
        return json.loads(path.read_text())
    raise unittest.SkipTest(f"google-api-python-client is not in {ENGINES}")


def misfits(value, schema, where):
    schema = discovery()["schemas"].get(schema.get("$ref"), schema)
    if not isinstance(value, TYPES[schema["type"]]) or value not in schema.get("enum", [value]):
        yield f"{where} is {value!r}, not {schema.get('enum', schema['type'])}"
    elif schema["type"] == "array":
        for item in value:
            yield from misfits(item, schema["items"], where + "[]")
    elif schema["type"] == "object":
        for key, item in value.items():
            if inner := schema.get("properties", {}).get(key, schema.get("additionalProperties")):
                yield from misfits(item, inner, f"{where}.{key}")
            else:
                yield f"{where} has no field {key}"
    elif isinstance(value, str) and not re.fullmatch(schema.get("pattern", ".*"), value, re.S):
        yield f"{where} is {value!r}, not {schema['pattern']}"


def find_method(verb, path):
    """The method of the document that this is, and the parameters in its path."""
    for resource in ("instances", "zoneOperations"):
        for method in discovery()["resources"][resource]["methods"].values():
            shape = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", discovery()["basePath"] + method["path"])
            if method["httpMethod"] == verb and (match := re.fullmatch(shape, path)):
                return method, match.groupdict()
    raise Refusal(400, f"there is no method {verb} {path}")


class Handler(http.server.BaseHTTPRequestHandler):
    def serve(self):
        text = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, body = 200, self.server.engine.serve(self.command, self.path, self.headers, text)
        except Refusal as refusal:
            status, message, *reasons = refusal.args
            body = {"error": {"code": status, "message": message, "errors": [{"reason": r} for r in reasons]}}
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass


class ComputeEngine:
    """`vms` are by name. `failures` are the errors with which the next inserts will end, and `throttled` is
    how many looks at an operation will be refused next. No insert ends while `stalls` is true.
    """

    def __init__(self, case, count):
        discovery()
        self.lock = threading.RLock()
        self.vms, self.machine_of, self.operations = {}, {}, {}
        self.failures, self.bad_requests, self.inserted = [], [], []
        self.numbers, self.requests = itertools.count(1), itertools.count(1)
        self.inserts, self.full_zones = {}, set()
        self.stalls, self.throttled = False, 0
        self.token = case.root / "token"
        self.renew_token()
        self.free = list(case.make_machines(count))
        write_program(case.root / "bin/gcloud", f'[ "$*" = "auth print-access-token" ] && cat {self.token}')
        self.listen(case, case.laptop, case.environment)
        for machine in self.free:
            self.listen(case, machine, machine.environment)
            with network_of(machine):
                machine.metadata = Metadata()
            case.addCleanup(machine.metadata.close)
            machine.start_sshd()
        case.addCleanup(lambda: case.assertEqual(self.bad_requests, []))

    def listen(self, case, host, environment):
        with network_of(host):
            server = Server(Handler)
        server.engine = self
        case.addCleanup(server.close)
        environment["CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE"] = f"http://127.0.0.1:{server.port}/compute/v1/"

    def renew_token(self):
        """The old one expires."""
        draft = self.token.with_suffix(".new")
        draft.write_text(f"secret-token-{next(self.numbers)}\n")
        draft.rename(self.token)

    def names(self, role="worker"):
        with self.lock:
            return [name for name, vm in self.vms.items() if vm["labels"]["ratchet-role"] == role]

    def power_off(self, name):
        """As after a preemption: it is stopped, and stays."""
        with self.lock:
            self.machine_of[name].cut_power()
            self.vms[name]["status"] = "TERMINATED"

    def preempt(self, name):
        """The notice is the beginning of the shutdown."""
        machine = self.machine_of[name]
        machine.metadata.preempted.set()
        machine.shut_down()
        with self.lock:
            self.vms.get(name, {})["status"] = "TERMINATED"

    def serve(self, verb, target, headers, text):
        if headers["Authorization"] != "Bearer " + self.token.read_text().strip():
            raise Refusal(401, "Request had invalid authentication credentials.")
        url = urllib.parse.urlsplit(target)
        method, parameters = find_method(verb, url.path)
        parameters |= dict(urllib.parse.parse_qsl(url.query))
        faults = list(misfits(parameters, {"type": "object", "properties": method["parameters"]}, "the URL"))
        if "request" in method:
            parameters["body"] = json.loads(text)
            faults += misfits(parameters["body"], method["request"], "the body")
        if faults:
            self.bad_requests += faults
            raise Refusal(400, faults[0])
        with self.lock:
            while self.inserts and not self.stalls:
                self.boot(*self.inserts.popitem()[1])
            is_throttled = self.throttled > 0 and "operation" in parameters
            self.throttled -= is_throttled
            if is_throttled or next(self.requests) % 7 == 0:
                raise Refusal(403, "Quota exceeded for quota metric 'Read requests'", "rateLimitExceeded")
            for name, machine in self.machine_of.items():
                if machine.powered_off and self.vms[name]["status"] == "RUNNING":
                    self.power_off(name)
            return getattr(self, method["id"].split(".", 1)[1].replace(".", "_"))(**parameters)

    def begin(self, kind, error=None):
        name = f"operation-{next(self.numbers)}"
        self.operations[name] = error
        return {"name": name, "operationType": kind, "status": "RUNNING"}

    def zoneOperations_get(self, operation, **_):
        if operation in self.inserts:
            return {"name": operation, "status": "RUNNING"}
        error = self.operations[operation]
        return {"name": operation, "status": "DONE"} | ({"error": {"errors": [error]}} if error else {})

    def instances_insert(self, body, zone, **_):
        name = body["name"]
        if name in self.vms:
            raise Refusal(409, f"The resource '{name}' already exists")
        if set(re.findall("zones/([^/]+)", json.dumps(body))) != {zone} or not body["networkInterfaces"]:
            raise Refusal(400, "Invalid value for a field: it must be in the instance's zone")
        self.inserted.append(body)
        if zone in self.full_zones:
            self.failures.append({"code": "ZONE_RESOURCE_POOL_EXHAUSTED", "message": "The zone is full."})
        if self.failures or not self.free:
            error = (
                self.failures.pop(0) if self.failures else {"code": "QUOTA_EXCEEDED", "message": "No CPUS."}
            )
            return self.begin("insert", error)
        operation = self.begin("insert")
        self.inserts[operation["name"]] = (body | {"zone": zone}, self.free.pop(0))
        return operation

    def boot(self, body, machine):
        name = body["name"]
        self.machine_of[name] = machine
        machine.metadata.preempted.clear()
        interface = {"networkIP": machine.address, "accessConfigs": [{"natIP": machine.address}]}
        self.vms[name] = body | {"id": str(next(self.numbers)), "status": "RUNNING"}
        self.vms[name]["networkInterfaces"] = [interface]
        items = {item["key"]: item["value"] for item in body["metadata"]["items"]}
        machine.admit("\n".join(re.findall("^ubuntu:(.*)", items["ssh-keys"], re.M)))
        if "startup-script" in items:
            machine.spawn("bash", "-c", items["startup-script"])

    def instances_list(self, zone, filter, pageToken="", **_):
        wanted = dict(re.findall(r'\(labels\.([\w-]+) = "([\w-]+)"\)', filter))
        names = sorted(n for n, vm in self.vms.items() if wanted.items() <= vm["labels"].items())
        names = [name for name in names if name > pageToken and self.vms[name]["zone"] == zone]
        page = {"items": [dict(self.vms[names[0]])]} if names else {}
        return page | ({"nextPageToken": names[0]} if names[1:] else {})

    def instances_delete(self, instance, zone, **_):
        if self.vms.get(instance, {}).get("zone") != zone:
            raise Refusal(404, f"The resource '{instance}' was not found")
        del self.vms[instance]
        self.machine_of[instance].wipe()
        self.free.append(self.machine_of.pop(instance))
        return self.begin("delete")
