"""A runner that misbehaves in the way that its parameter `how` names."""

import json
import os
import sys

channel = open(int(os.environ["RATCHET_RUNNER_FD"]), "r+b", buffering=0)
channel.write(b'{"event": "hello", "protocol": 1}\n')
how = json.loads(channel.readline())["config"]["how"]
channel.write(b'{"event": "ready"}\n')
channel.readline()
result = b'{"event": "result", "metrics": {"loss": 1}}\n'
if how == "nonsense":
    channel.write(bytes(range(256)))
elif how == "out of turn":
    channel.write(b'{"event": "saved"}\n')
elif how == "an endless line":
    while True:
        channel.write(b"x" * 65536)
elif how == "endless results":
    while True:
        channel.write(result * 100)
else:
    channel.write(result + b'{"event": "idle"}\n')
    folder = json.loads(channel.readline())["dir"]
    if how == "a link":
        os.symlink(sys.argv[0], folder + "/link")
    channel.write(b'{"event": "saved"}\n')
while channel.readline():
    channel.write(b'{"event": "ended"}\n')
