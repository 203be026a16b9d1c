"""The real `kubectl` and API server. See kubelet.py for what stands in for the rest."""

import json
import os

from contract import Contract
from harness import RATCHET, Case, main
from kubelet import ENGINES, ApiServer, Kubelet

TOLERATION = {"key": "spot", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}
PROVIDER = {"type": "kubernetes", "node_selector": {"pool": "spot"}, "grace_period": "1s"}


class Kubernetes(Contract, Case):
    cluster = {"provider": PROVIDER, "image": "example.invalid/worker:1", "setup": ['test "$$" -gt 1']}

    def setUp(self):
        super().setUp()
        if not (ENGINES / "kube-apiserver").exists():
            self.skipTest(f"there is no kube-apiserver in {ENGINES}")
        self.api = ApiServer(self.root / "kubernetes")
        node = {"PATH": f"{RATCHET.parent}:{os.defpath}", "TMPDIR": str(self.root / "tmp")}
        self.addCleanup(Kubelet(self.api, self.root / "output", node).close)

    def start(self, *words, **options):
        env = {"PATH": f"{os.defpath}:{ENGINES}", "KUBECONFIG": str(self.api.config), "HOME": str(self.root)}
        return super().start(*words, env=env | {"no_proxy": "*"}, **options)

    def holdings(self):
        return set(self.api.items("pods")) | set(self.api.items("secrets"))

    def test_an_eviction_makes_no_step_repeat(self):
        def evict(name):
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
            self.assertTrue(self.api.call("POST", f"/pods/{name}/eviction", eviction))

        self.assert_survives(evict, "notice", provider={"grace_period": "2m"})

    def test_a_trial_resumes_after_a_forced_deletion(self):
        self.assert_survives(
            lambda name: self.api.call("DELETE", f"/pods/{name}?gracePeriodSeconds=0"), "worker_lost"
        )

    def test_a_pod_meets_a_quota_of_limits_and_has_shared_memory(self):
        self.write()
        held = self.probe.cue("hold", step=2)
        self.launch(self.cluster_with())
        held.reached()
        (pod,) = self.api.items("pods").values()
        self.assertIn({"medium": "Memory"}, [volume.get("emptyDir") for volume in pod["spec"]["volumes"]])

    def test_a_pod_finds_a_zone_with_room_and_has_its_volumes(self):
        self.write()
        held = self.probe.cue("hold", step=2)
        volumes = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "faces"}}]}
        volumes["volume_mounts"] = [{"name": "data", "mountPath": "/data", "readOnly": True}]
        types = {"any": {"zones": ["a", "b"], "provider": volumes}}
        head = self.launch(self.cluster_with(worker=None, worker_types=types))
        held.reached()
        (spec,) = (pod["spec"] for pod in self.api.items("pods").values() if pod["spec"].get("nodeName"))
        sources = {volume.pop("name"): volume for volume in spec["volumes"]}
        self.assertEqual(
            {mount["mountPath"]: sources[mount["name"]] for mount in spec["containers"][0]["volumeMounts"]},
            {
                "/data": {"persistentVolumeClaim": {"claimName": "faces"}},
                "/dev/shm": {"emptyDir": {"medium": "Memory"}},
            },
        )
        self.assertEqual([worker["zone"] for worker in self.status()["workers"]], ["b"])
        held.remove()
        head.wait()
        self.assert_all_given_back()

    def test_a_pod_that_stays_pending_says_why(self):
        self.write()
        provider = {"node_selector": {"pool": "other"}, "memory": "2Gi", "grace_period": "2m"}
        provider["tolerations"] = [TOLERATION]
        head = self.launch(self.cluster_with(provider, worker={"cpu": 1.5, "gpu": 1}))
        self.wait_for_words("Unschedulable: 0/1 nodes match")
        ((name, pod),) = self.api.items("pods").items()
        spec = pod["spec"]
        self.assertEqual(
            spec["containers"][0]["resources"]["requests"],
            {"cpu": "1500m", "memory": "2Gi", "nvidia.com/gpu": "1"},
        )
        self.assertEqual((spec["terminationGracePeriodSeconds"], spec["tolerations"][0]), (120, TOLERATION))
        self.assertNotIn("tcp://", json.dumps(pod))
        owner = self.api.items("secrets")[name]["metadata"]["ownerReferences"][0]
        self.assertEqual(owner["uid"], pod["metadata"]["uid"])
        self.interrupt(head)
        head.wait(130)
        self.assert_all_given_back()


if __name__ == "__main__":
    main()
