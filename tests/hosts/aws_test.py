"""The aws provider: the real `aws` program, on moto."""

import base64

from ec2 import Ec2, tags_of
from harness import ends, main
from machines import HostContract, LaptopCase, Metadata
from processes import wait_for


class AwsCase(LaptopCase):
    def make_cloud(self, machines, start_timeout="30m", **keys):
        self.cloud = Ec2(self, machines)
        provider = {"type": "aws", "region": "us-east-1", "availability_zone": "us-east-1a, us-east-1b"}
        tags = [{"ResourceType": "instance", "Tags": [{"Key": "team", "Value": 7}]}]
        body = {"InstanceType": "t3.large", "ImageId": "ami-12345678", "TagSpecifications": tags}
        keys = {"worker_nodes": body, "worker": {"cpu": 1, "spot": True}} | keys
        self.write_cluster(provider | {"notice_url": Metadata.URL, "start_timeout": start_timeout}, **keys)


class Aws(AwsCase):
    def test_a_spot_instance_is_interrupted_and_replaced(self):
        self.make_cloud(2)
        self.write()
        cue = self.probe.cue("await_notice", step=3)
        head = self.start_on_cluster()
        cue.reached()
        ((instance, description),) = self.cloud.instances().items()
        tags = tags_of(description)
        self.assertEqual((tags["team"], tags["ratchet-cluster"]), ("7", "sweep"))
        self.assertEqual(description.findtext("{*}instanceLifecycle"), "spot")
        self.cloud.machine_of[instance].metadata.preempted.set()
        head.wait()
        self.assertEqual(ends(self.assert_completed(1, 6)["trials"][0]), ["notice", "finished"])
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])
        self.assertEqual(self.cloud.instances(), {})

    def test_a_template_s_own_script_runs_and_the_watchdog_outlives_a_reboot(self):
        body = {"LaunchTemplate": {"LaunchTemplateName": "ours"}}
        self.make_cloud(1, "10s", worker_nodes=body, auth={"ssh_user": "nobody"})
        data = {"ImageId": "ami-12345678", "InstanceType": "t3.large"}
        data["UserData"] = base64.b64encode(b'#!/bin/sh\ntouch "$MACHINE/own"\n').decode()
        template = {f"LaunchTemplateData.{key}": value for key, value in data.items()}
        self.cloud.ask("CreateLaunchTemplate", LaunchTemplateName="ours", **template)
        self.write()
        head = self.start_on_cluster()
        wait_for((self.machines[0].folder / "own").exists, "the template's script")
        head.kill()
        self.cloud.reboot(*self.cloud.machine_of)
        wait_for(lambda: not self.cloud.instances(), "the instance to end itself")

    def test_ctrl_c_deletes_a_head_that_no_list_shows_yet(self):
        body = {"InstanceType": "t3.large", "ImageId": "ami-12345678", "IamInstanceProfile": {}}
        self.make_cloud(1, head_node=body)
        self.cloud.lag.touch()
        up = self.start("up", self.cluster_file)
        wait_for(self.cloud.instances, "an instance")
        self.interrupt(up)
        wait_for(self.cloud.lag.read_text, "a first try to terminate it")
        self.cloud.lag.unlink()
        up.wait(130)
        self.assertEqual(self.cloud.instances(), {})


class AwsContract(HostContract, AwsCase):
    def setUp(self):
        super().setUp()
        self.make_cloud(3)
        self.take_cluster_file()

    def holdings(self):
        return {tags_of(instance)["Name"] for instance in self.cloud.instances().values()}

    def test_a_worker_that_has_lost_its_head_ends(self):
        super().test_a_worker_that_has_lost_its_head_ends()
        self.assert_all_given_back()


if __name__ == "__main__":
    main()
