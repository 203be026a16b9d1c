"""The aws provider: the real `aws` program, on moto."""

from ec2 import Ec2, tags_of
from harness import ends, main
from machines import HostContract, LaptopCase, Metadata


class AwsCase(LaptopCase):
    def make_cloud(self, machines, **keys):
        self.cloud = Ec2(self, machines)
        provider = {"type": "aws", "region": "us-east-1", "availability_zone": "us-east-1a, us-east-1b"}
        tags = [{"ResourceType": "instance", "Tags": [{"Key": "team", "Value": 7}]}]
        body = {"InstanceType": "t3.large", "ImageId": "ami-12345678", "TagSpecifications": tags}
        keys = {"worker_nodes": body, "worker": {"cpu": 1, "spot": True}} | keys
        self.write_cluster(provider | {"notice_url": Metadata.URL}, **keys)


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
