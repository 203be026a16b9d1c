"""EC2 as moto plays it, on the laptop's loopback. Each instance boots on a test machine."""

import base64
import contextlib
import threading
import unittest
import urllib.parse
import urllib.request
from xml.etree import ElementTree

from machines import ENGINES, Metadata, network_of, write_program
from processes import Command

URL = "http://127.0.0.1:5000"

LAGGING = """[ ! -e {lag} ] || case $2 in
  describe-instances) echo '{{"Reservations": []}}'; exit ;;
  terminate-instances) echo >>{lag}; echo 'An error occurred (InvalidInstanceID.NotFound)' >&2; exit 254 ;;
esac
exec {aws} "$@"
"""


def tags_of(instance):
    return {tag.findtext("{*}key"): tag.findtext("{*}value") for tag in instance.find("{*}tagSet")}


class Ec2:
    """`machine_of` has the running instances, by id. While the file `lag` exists, no call finds any."""

    def __init__(self, case, count):
        for program in ("aws", "moto_server"):
            if not (ENGINES / "bin" / program).exists():
                raise unittest.SkipTest(f"{program} is not in {ENGINES}")
        self.free = list(case.make_machines(count))
        self.laptop = case.laptop
        self.machine_of = {}
        self.lag = case.root / "lag"
        write_program(case.root / "bin/aws", LAGGING.format(lag=self.lag, aws=ENGINES / "bin/aws"))
        case.environment |= {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": URL,
        }
        argv = [*self.laptop.prefix, ENGINES / "bin/moto_server", "--host", "127.0.0.1", "--port", 5000]
        moto = Command(argv, case.root / "moto", env={"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"})
        for machine in self.free:
            with network_of(machine):
                machine.metadata = Metadata()
            case.addCleanup(machine.metadata.close)
            machine.start_sshd()
            machine.run("sh", "-c", "mount -t tmpfs tmpfs /var/lib; mkdir /var/lib/cloud /var/lib/dpkg")
        self.laptop.run("ip", "route", "add", "default", "dev", "eth0")
        moto.says("Running on")
        self.instances()  # moto sets a region up at its first request
        self.closing = threading.Event()
        follower = threading.Thread(target=self.follow)
        follower.start()
        case.addCleanup(follower.join)
        case.addCleanup(self.closing.set)

    def ask(self, action, **parameters):
        data = urllib.parse.urlencode({"Action": action, "Version": "2016-11-15"} | parameters).encode()
        scope = {"Authorization": "AWS4-HMAC-SHA256 Credential=dummy/20200101/us-east-1/ec2/aws4_request"}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with network_of(self.laptop), opener.open(urllib.request.Request(URL, data, scope)) as answer:
            return ElementTree.fromstring(answer.read())

    def instances(self):
        """Those that run, by id."""
        items = self.ask("DescribeInstances").iterfind(".//{*}instancesSet/{*}item")
        running = [item for item in items if item.findtext("{*}instanceState/{*}name") == "running"]
        return {item.findtext("{*}instanceId"): item for item in running}

    def terminate(self, instance):
        self.ask("TerminateInstances", **{"InstanceId.1": instance})

    def reboot(self, instance):
        """cloud-init does not run the user data again."""
        machine = self.machine_of[instance]
        machine.cut_power()
        machine.spawn("run-parts", "/var/lib/cloud/scripts/per-boot")

    def follow(self):
        while not self.closing.wait(0.5):
            running = self.instances()
            for instance, machine in list(self.machine_of.items()):
                if instance not in running:
                    machine.wipe()
                    self.free.append(self.machine_of.pop(instance))
                elif machine.powered_off:
                    self.terminate(instance)
            for instance in running.keys() - self.machine_of.keys():
                with contextlib.suppress(IndexError):
                    self.boot(instance, running[instance], self.free.pop(0))

    def boot(self, instance, description, machine):
        self.machine_of[instance] = machine
        machine.metadata.preempted.clear()
        machine.run("ip", "address", "add", description.findtext("{*}ipAddress"), "dev", "eth0")
        answer = self.ask("DescribeInstanceAttribute", InstanceId=instance, Attribute="userData")
        machine.spawn("bash", "-c", base64.b64decode(answer.findtext("{*}userData/{*}value")).decode())
