"""What the dashboard's tests share."""

import http.client
import json
import sys
from urllib.parse import urlencode, urlsplit

from harness import Case
from processes import wait_for


def contents(top):
    return {path.relative_to(top): path.is_file() and path.read_bytes() for path in top.rglob("*")}


class Served(Case):
    def serve(self, *folders):
        """Starts `ratchet dashboard`, and keeps its `address`."""
        self.server = self.start("dashboard", *(folders or [self.dir]))
        wait_for(lambda: "\n" in self.server.out or self.server.status is not None, "the address")
        self.address = self.server.out.splitlines()[0]

    def get(self, path, headers=None, query=None, **fields):
        """Returns the response, with its `body` read. `query` takes the place of the token."""
        address = urlsplit(self.address)
        connection = http.client.HTTPConnection(address.netloc, timeout=120)
        self.addCleanup(connection.close)
        for name in [name for name, value in fields.items() if isinstance(value, list)]:
            fields |= {f"{name}.{index}": item for index, item in enumerate(fields.pop(name))}
        target = f"{path}?{address.query if query is None else query}&{urlencode(fields)}"
        connection.request("GET", target, headers=headers or {})
        response = connection.getresponse()
        response.body = response.read()
        return response

    def ask(self, path, **fields):
        response = self.get(path, **fields)
        self.assertEqual(response.status, 200, response.body)
        return json.loads(response.body)

    def write_python(self, step, save="pass", **settings):
        """An experiment whose trainable has these bodies. They see `config`, `i` from 1, and `folder`."""
        script = self.file.with_name("train.py")
        script.write_text(
            "import os, ratchet\n"
            "class Net(ratchet.Trainable):\n"
            "    def setup(self, config): self.config = config\n"
            "    def step(self):\n"
            "        config, i = self.config, self.iteration() + 1\n"
            f"        {step}\n"
            "    def save(self, folder):\n"
            f"        {save}\n"
            "    def load(self, folder): pass\n"
            "ratchet.serve(Net)\n"
        )
        self.write(trainable=[sys.executable, str(script)], **settings)
