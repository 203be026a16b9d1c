"""A real S3 server, SeaweedFS, on loopback."""

import json
import os
import socket
import subprocess
from pathlib import Path

from processes import Command, wait_for

WEED = Path(os.environ.get("RATCHET_ENGINES", Path.home() / ".cache/ratchet-engines")) / "bin/weed"
KEYS = {"AWS_ACCESS_KEY_ID": "test-key-id", "AWS_SECRET_ACCESS_KEY": "test-key-secret"}


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


class S3:
    """It has the bucket `bucket`, for those who have KEYS."""

    def __init__(self, folder, bucket="bucket"):
        folder.mkdir()
        keys = dict(zip(("accessKey", "secretKey"), KEYS.values()))
        identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [
            f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
        ]
        self.ports = free_ports(len(names))
        self.url = f"http://127.0.0.1:{self.ports[0]}"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "RCLONE_S3_ENDPOINT": self.url}
        self.env |= {name.replace("AWS", "RCLONE_S3"): value for name, value in KEYS.items()}
        flags = [f"-{name}={port}" for name, port in zip(names, self.ports)]
        flags += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("s3", "filer")]
        flags += ["-ip=127.0.0.1", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.peers=none"]
        flags += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=32", "-dir=."]
        self.server = Command([WEED, "server", *flags], folder / "weed", cwd=folder, env=self.env)
        wait_for(lambda: self.server.status or self.rclone("mkdir", f":s3:{bucket}").returncode == 0, "S3")
        assert self.server.status is None, self.server.err

    def rclone(self, *words, **options):
        argv = ["rclone", "--retries=1", "--low-level-retries=1", *words]
        return subprocess.run(argv, env=self.env, capture_output=True, text=True, **options)

    def put(self, path, text):
        wait_for(lambda: self.rclone("rcat", f":s3:{path}", input=text).returncode == 0, "a volume")

    def get(self, path):
        return self.rclone("cat", f":s3:{path}").stdout

    def stop(self):
        self.server.kill()
        for port in self.ports:
            for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                path.unlink()
