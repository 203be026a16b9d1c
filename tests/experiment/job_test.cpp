#include "experiment/settings.hpp"
#include "files.hpp"

using namespace ratchet;

namespace {

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

const std::string kJob = R"(
description: "A job: with everything"
tags: [a, 2]
image: registry.example.com/team/torch:2.4
resources: {cluster: sweep, preset: v1.l4-1.spot}
import:
  /code/: git+ssh://git@example.com/team/models@release/2
  /other: {git: {url: "https://example.com/other", ref: v1}}
  data: inputs
mount: {/shared: "hostpath:///srv/shared"}
export: {/out: "s3://bucket/{trial_id}"}
env: {EPOCHS: 30, HF_TOKEN: first-secret, A: {value: second-secret, secret: true}, B: {value: 1}}
run:
  - make
  - {command: "train\n--fast", workdir: /code}
  - wait: 1m
termination_protection: yes
priority: Low
processes: 8
nodes: 2
)";

}  // namespace

TEST_CASE_METHOD(Files, "a job is read, and is stored without its secrets") {
  const Experiment job = load(kJob);
  CHECK(job.is_job());
  CHECK(job.command == "train\n--fast");
  CHECK(job.resources.preset == "v1.l4-1");
  CHECK(job.spot == true);
  CHECK(load(kJob, {"spot=false"}).spot == false);
  CHECK(job.imports.at(0).place == "/code");
  CHECK(job.imports.at(0).url == "git+ssh://git@example.com/team/models");
  CHECK(job.imports.at(0).revision == "release/2");
  CHECK(job.imports.at(1).url == "git+https://example.com/other");
  CHECK(job.files == std::vector<std::string>{"inputs"});
  CHECK(job.env == std::map<std::string, std::string>{{"B", "1"}, {"EPOCHS", "30"}});
  CHECK(job.secrets.at("HF_TOKEN") == "first-secret");

  const std::string text = experiment::to_yaml(job);
  const Experiment again = experiment::from_yaml(text, "stored");
  CHECK(experiment::to_yaml(again) == text);
  CHECK(experiment::job_spec(again) == experiment::job_spec(job));
  CHECK(again.priority == Experiment::Priority::low);
  CHECK(again.termination_protect == job.termination_protect);
  CHECK_FALSE(has(text + experiment::job_spec(job) + experiment::describe(job), "-secret"));
  CHECK(experiment::job_spec(load(kHead)).empty());
}

TEST_CASE_METHOD(Files, "a job in VESSL's spellings is read") {
  const Experiment job = load(R"(
resources: {preset: gpu-small-spot}
import: {/code/: {git: {url: git.example.com/team/models.git, ref: main}}}
env: {HF_TOKEN: {secret: HF_TOKEN}}
run: train
)");
  CHECK(job.spot == true);
  CHECK(job.imports.at(0).url == "git://git.example.com/team/models.git");
  CHECK(job.secrets.contains("HF_TOKEN"));
}

TEST_CASE_METHOD(Files, "a git import keeps its commit until its revision changes") {
  Experiment stored = load(kJob);
  stored.imports[0].commit = stored.imports[1].commit = "1234567";
  stored = experiment::from_yaml(experiment::to_yaml(stored), "stored");
  const Experiment next = experiment::resumed(stored, load(kJob, {"import./other.git.ref=v2"}));
  CHECK(next.imports[0].commit == "1234567");
  CHECK(next.imports[1].commit.empty());
}

TEST_CASE_METHOD(Files, "a job's mistakes are named") {
  const auto [line, message] = GENERATE(table<std::string, std::string>({
      {"import: {/a: 'https://host/x'}", "start with git://"},
      {"import: {/a: 'volume://store/x'}", "use a bucket"},
      {"import: {/a: 'hf://huggingface.co/x/y'}", "hf download"},
      {"env: {A: {secret: B}}", "set `A` on the workers"},
      {"import: {/a: 'git@host:x'}", "start with git://"},
      {"import: {/a: {url: 's3://b', revision: x}}", "only a git import"},
      {"import: {/: x}", "not a folder of the job's own"},
      {"import: {../a: x}", "not a folder of the job's own"},
      {"import: {/a: x, /a/: y}", "same place"},
      {"mount: {/a: 's3://b'}", "a folder on the workers"},
      {"mount: {/a: /x}\nimport: {/a/b: x}", "lies in the mount"},
      {"mount: {/a/b: /x}\nexport: {/a: x}", "has a mount inside"},
      {"export: {/a: 'git://host/x'}", "s3:// or gs://"},
      {"image: --privileged", "must name an image"},
      {"termination_protect: soon", "true, false or a time"},
      {"command: x", "takes the place of `command`"},
      {"nodes: 0", "at least 1"},
  }));
  const std::string found = mistakes("run: train\n" + line);
  INFO(found);
  CHECK(has(found, message));
}

TEST_CASE_METHOD(Files, "a password in a URL is refused, and not shown") {
  const std::string url = GENERATE("git://me:hunter2@host/x", "git+https://hunter2@host/x",
                                   "git+ssh://me:hunter2@host/x", "s3://key:hunter2/more@bucket/x");
  for (const std::string& found :
       {mistakes("run: x\nimport: {/a: '" + url + "'}"), mistakes("run: x\nimport: '" + url + "'"),
        mistakes("run: x", {"import./a=" + url})}) {
    CHECK_FALSE(found.empty());
    CHECK_FALSE(has(found, "hunter2"));
  }
}

TEST_CASE_METHOD(Files, "a job that may be preempted and saves nothing is warned") {
  const auto warns = [&](const std::string& keys) {
    return has(experiment::describe(load("run: x\n" + keys)), "starts again when it is preempted");
  };
  CHECK(warns("spot: true"));
  CHECK(warns("priority: low"));
  CHECK_FALSE(warns(""));
  CHECK_FALSE(warns("spot: true\nexport: {/a: b}"));
  CHECK_FALSE(warns("spot: true\ncheckpoint: {dir: a}"));
}
