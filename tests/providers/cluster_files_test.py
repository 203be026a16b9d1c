"""Cluster files: their JSON Schema, the examples in the docs, and files that were written for Ray."""

import json
import re
from pathlib import Path

import jsonschema
import yaml
from harness import Case, main

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "schema/cluster.schema.json").read_text())
READER = "".join(path.read_text() for path in (ROOT / "tuner/src/experiment/cluster").glob("*.cpp"))

RAY_FILE = """
cluster_name: sweep
max_workers: 5
provider:
  {type: aws, region: eu-west-1, availability_zone: "eu-west-1a,eu-west-1b", cache_stopped_nodes: True}
docker: {image: "registry.example.com/torch:2", container_name: one, pull_before_run: True}
available_node_types:
  ray.head.default:
    node_config: {InstanceType: m5.large, ImageId: ami-1, IamInstanceProfile: {Name: head}}
  cheap:
    max_workers: 4
    resources: {CPU: 4, GPU: 1, licences: 2}
    docker: {pull_before_run: False}
    node_config: {InstanceType: g4dn.xlarge, ImageId: ami-1, InstanceMarketOptions: {MarketType: spot}}
  sure:
    min_workers: 1
    node_config: {InstanceType: g5.xlarge, ImageId: ami-1}
head_node_type: ray.head.default
head_start_ray_commands: [ray stop]
"""


def keys_of(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else []:
        yield from keys_of(inner)


class ClusterFiles(Case):
    def plan(self, text, expect=0):
        file = self.file.with_name("cluster.yaml")
        file.write_text(text)
        return self.ratchet("up", file, "--dry-run", expect=expect, env={"HOME": str(self.root)})

    def test_the_schema_has_the_keys_that_the_reader_allows(self):
        lists = re.findall(
            r"(?:allow_keys\(\s*|keys = |keys.end\(\), |host_keys\(\) {\s*return ){([^}]*)}", READER
        )
        allowed = {*re.findall(r'"(\w+)"', "".join(lists)), "project_id", "cloudwatch", "$schema"}
        of_tolerations = {"key", "operator", "value", "effect", "tolerationSeconds"}
        self.assertEqual(set(keys_of(SCHEMA)), allowed - of_tolerations)

    def test_both_accept_the_examples(self):
        pages = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
        examples = [
            text
            for text in re.findall("```yaml\n(.*?)```", pages, re.S)
            if re.search("^provider:", text, re.M)
        ]
        self.assertGreater(len(examples), 7)
        (self.file.parent / "build/train").mkdir(parents=True)
        for text in [*examples, RAY_FILE, (ROOT / "tests/hosts/gcp-cluster.yaml").read_text()]:
            jsonschema.validate(yaml.safe_load(text), SCHEMA)
            self.plan(text)

    def test_both_refuse_mistakes(self):
        for text, message in {
            "worker_types: {a: {zone: x}}": "here that is `zones`",
            "worker_types: {a: {price: -1}}": "worker_types.a.price is -1",
            "worker_types: {a: {max_workers: many}}": "worker_types.a.max_workers",
            "worker_types: {a: {provider: {partiton: x}}}": "did you mean `partition`?",
            "worker_types: [a]": "worker_types",
            "spot_wait: [1]": "or `never`",
            "cloud: azure": "cloud is `azure`",
        }.items():
            self.assertIn(message, self.plan(f"provider: slurm\n{text}", expect=2).err)
            with self.assertRaises(jsonschema.ValidationError):
                jsonschema.validate(yaml.safe_load(f"provider: slurm\n{text}"), SCHEMA)

    def test_ray_s_node_types_become_a_fleet_and_idle_keys_are_named_once(self):
        command = self.plan(RAY_FILE)
        for key in ("container_name", "pull_before_run", "cache_stopped_nodes", "licences", "head_start"):
            self.assertEqual(command.err.count(key), 1, key)
        head, cheap, sure = command.out.split("\nEach of ")
        self.assertIn('"m5.large"', head)
        self.assertRegex(cheap, "^0 to 4 workers of the type cheap, in eu-west-1a or eu-west-1b")
        self.assertRegex(sure, "^1 to 5 workers of the type sure")
        self.assertEqual(("--notice aws" in cheap, "--notice" in sure), (True, False))
        harmful = RAY_FILE.replace("cache_stopped_nodes: True", "security_group: {GroupName: ours}")
        self.assertIn("SecurityGroupIds", self.plan(harmful, expect=2).err)


if __name__ == "__main__":
    main()
