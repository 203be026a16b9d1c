"""What the tests serve on loopback."""

import contextlib
import http.server
import json
import math
import select
import socket
import socketserver
import threading


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Cloud(Server):
    """Stands in for the metadata services of AWS, GCP and Azure. tests/notices checks their details."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            self.answer("token")

        def do_GET(self):
            preempted = self.server.preempted.is_set()
            event = {"EventType": "Preempt", "Resources": ["this-vm"]}
            answers = {
                "/latest/meta-data/spot/instance-action": '{"action": "terminate"}' if preempted else None,
                "/computeMetadata/v1/instance/preempted": "TRUE" if preempted else "FALSE",
                "/metadata/instance/compute/name": "this-vm",
                "/metadata/scheduledevents": json.dumps({"Events": [event] if preempted else []}),
            }
            self.answer(answers.get(self.path.partition("?")[0]))

        def answer(self, body):
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or "")))
            self.end_headers()
            self.wfile.write((body or "").encode())

        def log_message(self, *_):
            pass

    def __init__(self):
        self.preempted = threading.Event()
        super().__init__(self.Handler)
        self.url = f"http://127.0.0.1:{self.port}"


class Gate(Server):
    """Leads to a port of loopback, hangs up while `is_open` is false, and stalls unless `flows` is set."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(
                ("127.0.0.1", self.server.target)
            ) as far:
                while True:
                    (source, *_), _, _ = select.select([self.request, far], [], [])
                    if not (data := source.recv(1 << 16)) or not self.server.is_open:
                        return
                    self.server.flows.wait()
                    (far if source is self.request else self.request).sendall(data)

    def __init__(self, target):
        self.target = target
        self.is_open = True
        self.flows = threading.Event()
        self.flows.set()
        super().__init__(self.Handler)


class Relay(Server):
    """Stands between a worker and its head. It passes on `allowance` bytes from the worker, and no more."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(self.server.head) as head:
                threading.Thread(target=self.pump, args=(head, self.request), daemon=True).start()
                self.pump(self.request, head)

        def pump(self, source, sink):
            relay = self.server
            with contextlib.suppress(OSError):
                while data := source.recv(1 << 16):
                    with relay.lock:
                        relay.traffic += data
                        relay.allowance -= len(data) if source is self.request else 0
                    if relay.allowance >= 0:
                        sink.sendall(data)
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

    def __init__(self, join_file, copy):
        """Writes a `copy` of the head's join.json that leads here."""
        join = json.loads(join_file.read_text())
        self.head = ("127.0.0.1", int(join["address"].rpartition(":")[2]))
        self.lock = threading.Lock()
        self.traffic = bytearray()
        self.allowance = math.inf
        super().__init__(self.Handler)
        self.join = copy
        copy.write_text(json.dumps(join | {"address": f"tcp://127.0.0.1:{self.port}"}))
