#pragma once

#include <array>

#include "experiment/document/field.hpp"

// What other tools call our keys and words, with the advice for a file that uses their names.
namespace ratchet::experiment {

using document::Hint;

inline constexpr auto kTopLevelHints = std::to_array<Hint>({
    {"resources_per_trial", "here that is `resources: {cpu: N, gpu: N}`"},
    {"checkpoint_freq", "here that is `checkpoint: {every: N}`"},
    {"checkpoint_frequency", "here that is `checkpoint: {every: N}`"},
    {"checkpoint_config", "here that is `checkpoint: {every: N, keep: N}`"},
    {"checkpoint_at_end", "a trial is always saved when it ends; remove it"},
    {"keep_checkpoints_num", "here that is `checkpoint: {keep: N}`"},
    {"max_concurrent_trials", "here that is `max_concurrent`"},
    {"n_jobs", "here that is `max_concurrent`"},
    {"n_trials", "here that is `num_samples`"},
    {"config", "here that is `space`"},
    {"param_space", "here that is `space`"},
    {"search_space", "here that is `space`"},
    {"parameters", "here that is `space`"},
    {"search_alg", "here that is `search`"},
    {"sampler", "here that is `search`"},
    {"pruner", "here that is `scheduler`"},
    {"direction", "here that is `mode`"},
    {"objective", "here that is `metric`"},
    {"directions", "here that is `objectives`, as in {accuracy: max, latency_ms: min}"},
    {"constraints", "here that is `require` for metrics, or `where` for parameters"},
    {"outcome_constraints", "here that is `require`"},
    {"parameter_constraints", "here that is `where`"},
    {"study_name", "here that is `name`"},
    {"imports", "here that is `import`"},
    {"volumes", "here that is `import`, `mount` or `export`"},
    {"workdir", "that is a key of an entry of `run`"},
    {"nproc_per_node", "here that is `processes`"},
    {"num_nodes", "here that is `nodes`"},
    {"nnodes", "here that is `nodes`"},
    {"interactive", "to work inside a job, set `termination_protect: true` and use `ratchet exec`"},
    {"ports", "a job shares its worker's network, so it needs none; remove it"},
    {"service", "Ratchet runs jobs that end, and no services; remove it"},
    {"message", "here that is `description`"},
    {"time_budget_s", "here that is `budget: {time: 2h}`"},
    {"timeout", "here that is `budget: {time: 2h}` for the experiment, or `step_timeout` for one step"},
    {"reuse_actors", "here that is `reuse_runners`"},
    {"failure_config", "here that is `max_failures`"},
    {"points_to_evaluate", "here that is `search: {first: [...]}`"},
    {"storage_path", "choose the experiment's folder with the flag `--dir`"},
    {"local_dir", "choose the experiment's folder with the flag `--dir`"},
    {"resume", "running again always resumes; remove it"},
    {"restore", "running again always resumes; remove it"},
});

inline constexpr auto kBudgetHints = std::to_array<Hint>({
    {"time_s", "here that is `time`"},
    {"money", "here that is `cost`"},
    {"deadline", "that is `deadline`, at the top level"},
    {"time_budget_s", "here that is `time`"},
    {"training_iteration", "here that is `iterations`, summed over all trials"},
    {"trials", "that is `num_samples`, at the top level"},
});

inline constexpr auto kResourceHints = std::to_array<Hint>({
    {"node_names", "the cluster file chooses the machines; remove it"},
    {"accelerators", "here that is `gpu`, a number"},
    {"num_cpus", "here that is `cpu`"},
    {"num_gpus", "here that is `gpu`"},
    {"spot", "that is `spot`, at the top level"},
});

inline constexpr auto kCheckpointHints = std::to_array<Hint>({
    {"checkpoint_frequency", "here that is `every`"},
    {"checkpoint_freq", "here that is `every`"},
    {"frequency", "here that is `every`"},
    {"num_to_keep", "here that is `keep`"},
    {"checkpoint_at_end", "a trial is always saved when it ends; remove it"},
    {"checkpoint_score_attribute",
     "the best checkpoint by the experiment's `metric` is always kept; remove it"},
});

inline constexpr auto kSearchTypeHints = std::to_array<Hint>({
    {"bayesopt", "here that is `bayes`"},
    {"bayesoptsearch", "here that is `bayes`"},
    {"gp", "here that is `bayes`"},
    {"variant_generator", "here that is `random` or `grid`"},
    {"basicvariantgenerator", "here that is `random` or `grid`"},
    {"grid_search", "here that is `grid`"},
    {"optuna", "its default sampler is `tpe`"},
    {"optunasearch", "its default sampler is `tpe`"},
    {"hyperopt", "here that is `tpe`"},
    {"hyperoptsearch", "here that is `tpe`"},
    {"tpesampler", "here that is `tpe`"},
    {"qmc", "here that is `sobol`"},
});

inline constexpr auto kSearchHints = std::to_array<Hint>({
    {"points_to_evaluate", "here that is `first`"},
    {"metric", "the searcher takes `metric` from the top level"},
    {"mode", "the searcher takes `mode` from the top level"},
    {"seed", "the searcher takes `seed` from the top level"},
    {"random_state", "the searcher takes `seed` from the top level"},
});

inline constexpr auto kSchedulerTypeHints = std::to_array<Hint>({
    {"ashascheduler", "here that is `asha`"},
    {"async_hyperband", "here that is `asha`"},
    {"asynchyperbandscheduler", "here that is `asha`"},
    {"hyperband", "the nearest is `asha` with several `brackets`"},
    {"medianstoppingrule", "here that is `median`"},
    {"median_stopping_rule", "here that is `median`"},
    {"medianpruner", "here that is `median`"},
    {"populationbasedtraining", "here that is `pbt`"},
    {"none", "`fifo` stops no trial early"},
});

inline constexpr auto kSchedulerHints = std::to_array<Hint>({
    {"metric", "the scheduler takes `metric` from the top level"},
    {"mode", "the scheduler takes `mode` from the top level"},
    {"time_attr", "a scheduler always counts `training_iteration`"},
    {"min_resource", "here that is `grace_period`"},
    {"max_resource", "here that is `max_t`"},
    {"hyperparam_mutations", "clones vary the parameters of `space`; remove it"},
    {"eta", "here that is `reduction_factor`"},
});

inline constexpr auto kNotifyHints = std::to_array<document::Hint>({
    {"true", "write `on` in quotes; some tools take it for a truth value"},
    {"events", "write `on`"},
    {"url", "call it from `command`, as with curl"},
    {"webhook", "call it from `command`, as with curl"},
    {"email", "send it from `command`"},
});

inline constexpr auto kNotifyEventHints = std::to_array<document::Hint>({
    {"completed", "write `finished`"},
    {"success", "write `finished`"},
    {"error", "write `failed`"},
});

}  // namespace ratchet::experiment
