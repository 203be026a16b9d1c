"""A real Kubernetes API server on loopback, and a stand-in for its scheduler and its one kubelet."""

import base64
import json
import os
import re
import secrets
import signal
import socket
import ssl
import subprocess
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

from processes import Command, alive, descendants, send, wait_for

ENGINES = Path(os.environ.get("RATCHET_ENGINES", Path.home() / ".cache/ratchet-engines")) / "bin"
LABELS = {"pool": "spot", "topology.kubernetes.io/zone": "b"}


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class ApiServer:
    def __init__(self, folder):
        folder.mkdir()
        client, peer, port = free_ports(3)
        self.url = f"https://127.0.0.1:{port}"
        self.token = secrets.token_hex()
        (folder / "tokens").write_text(f"{self.token},admin,1,system:masters\n")
        key = folder / "key.pem"
        subprocess.run(["openssl", "ecparam", "-name", "prime256v1", "-genkey", "-out", key], check=True)
        etcd = f"http://127.0.0.1:{client}"
        flags = f"--listen-client-urls={etcd} --advertise-client-urls={etcd} --unsafe-no-fsync"
        flags += f" --listen-peer-urls=http://127.0.0.1:{peer} --data-dir={folder}/data"
        Command([ENGINES / "etcd", *flags.split()], folder / "etcd")
        flags = f"""--etcd-servers={etcd} --bind-address=127.0.0.1 --secure-port={port} --cert-dir={folder}
            --advertise-address=192.0.2.1 --endpoint-reconciler-type=none --token-auth-file={folder}/tokens
            --service-account-key-file={key} --service-account-signing-key-file={key}
            --service-account-issuer=test --service-cluster-ip-range=10.0.0.0/24
            --disable-admission-plugins=ServiceAccount"""
        server = Command([ENGINES / "kube-apiserver", *flags.split()], folder / "server")
        server.says("Serving securely")
        certificate = str(folder / "apiserver.crt")
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)
        wait_for(lambda: self.call("GET", ""), "the default namespace")
        # It refuses a pod that has no limit. No controller runs here, so its status is set by hand.
        quota = {"hard": {"limits.cpu": "100"}}
        self.call("POST", "/resourcequotas", {"metadata": {"name": "team"}, "spec": quota})
        self.call("PATCH", "/resourcequotas/team/status", {"status": quota | {"used": {"limits.cpu": "0"}}})

        self.config = folder / "config"
        place = {"server": self.url, "certificate-authority": certificate}
        config = {
            "clusters": [{"name": "test", "cluster": place}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.config.write_text(json.dumps({"apiVersion": "v1", "kind": "Config"} | config))

    def call(self, method, path, body=None):
        """In the default namespace. None if the server says no."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        url = f"{self.url}/api/v1/namespaces/default{path}"
        request = urllib.request.Request(url, body and json.dumps(body).encode(), headers, method=method)
        try:
            with self.opener.open(request) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as error:
            return error.close()

    def items(self, kind):
        return {item["metadata"]["name"]: item for item in self.call("GET", f"/{kind}")["items"]}


class Kubelet(threading.Thread):
    """Runs each pod's command in a new folder, on a node with the LABELS. It ignores the image."""

    def __init__(self, api, folder, environment):
        super().__init__(daemon=True)
        self.api = api
        self.folder = folder
        self.environment = environment | {
            name: text for name, text in os.environ.items() if name.endswith("SAN_OPTIONS")
        }
        self.running = {}
        self.commands = {}
        self.deadlines = {}
        self.done = threading.Event()
        self.start()

    def close(self):
        self.done.set()
        self.join()

    def run(self):
        while not self.done.wait(0.1):
            pods = self.api.items("pods")
            for name in self.running.keys() - pods.keys():
                pid = self.running.pop(name)
                send([pid, *descendants(pid)] if alive(pid) else [], signal.SIGKILL)
            for name, pod in pods.items():
                self.tend(name, pod)

    def set_status(self, name, **status):
        self.api.call("PATCH", f"/pods/{name}/status", {"status": status})

    def tend(self, name, pod):
        # A process looks dead while its other threads are still ending, but has no exit status yet.
        lives = name in self.running and self.commands[name].process.poll() is None
        if "deletionTimestamp" in pod["metadata"]:
            if lives and name not in self.deadlines:
                self.deadlines[name] = time.monotonic() + pod["metadata"]["deletionGracePeriodSeconds"]
                send([self.running[name]], signal.SIGTERM)
            elif not lives or time.monotonic() > self.deadlines[name]:
                self.api.call("DELETE", f"/pods/{name}?gracePeriodSeconds=0")
        elif pod["spec"].get("nodeSelector", {}).items() - LABELS.items():
            why = {"reason": "Unschedulable", "message": "0/1 nodes match the pod's selector"}
            self.set_status(name, conditions=[{"type": "PodScheduled", "status": "False"} | why])
        elif name not in self.running:
            self.launch(name, pod["spec"]["containers"][0])
        elif not lives:
            self.set_status(name, phase="Succeeded" if self.commands[name].process.poll() == 0 else "Failed")

    def launch(self, name, container):
        variables = {}
        for variable in container.get("env", []):
            value = "127.0.0.1"
            if source := variable["valueFrom"].get("secretKeyRef"):
                if not (secret := self.api.call("GET", f"/secrets/{source['name']}")):
                    return
                value = base64.b64decode(secret["data"][source["key"]]).decode()
            variables[variable["name"]] = value
        self.api.call(
            "POST", f"/pods/{name}/binding", {"metadata": {"name": name}, "target": {"name": "node"}}
        )
        self.set_status(name, phase="Running")
        argv = [re.sub(r"\$\$", "$", word) for word in container["command"]]
        (disk := self.folder / f"{name}-disk").mkdir()
        self.commands[name] = Command(argv, self.folder / name, env=self.environment | variables, cwd=disk)
        self.running[name] = self.commands[name].pid
