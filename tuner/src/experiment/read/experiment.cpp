// Reads a whole experiment file by the table of keys: as a user typed it, or as it was stored.
#include "experiment/document/overrides.hpp"
#include "experiment/document/parse.hpp"
#include "experiment/experiment_file.hpp"
#include "experiment/foreign/recognition.hpp"
#include "experiment/keys/key.hpp"
#include "experiment/read/relations.hpp"
#include "experiment/read/whole.hpp"
#include "experiment/settings.hpp"

namespace ratchet::experiment {
namespace {

void read_section(const Section& section, const Field& field, Draft& draft) {
  section.refuse_other_keys(field);
  // If the type is missing or wrong, that is the mistake, and no key is blamed for not suiting it.
  bool knows_type = false;
  for (const Key& key : section.keys) {
    const Field value = section.field_of(key, field);
    if (key.section() != nullptr) {
      read_section(*key.section(), value, draft);
    } else if (!knows_type || section.takes(key, draft.experiment)) {
      const std::size_t mistakes = field.mistakes();
      key.form()->read(value, draft);
      if (key.name == "type") knows_type = value && field.mistakes() == mistakes;
    } else {
      // The file's options need not be removed one by one for `--set scheduler.type=fifo`.
      const bool is_left_over = field["type"].set_by_flag() && !value.set_by_flag();
      if (value && !is_left_over)
        value.fail("is not an option of `" + section.type_in(draft.experiment) +
                   "`; remove it, or change the `type`");
    }
  }
}

void restore_section(const Section& section, const Field& field, Experiment& experiment) {
  section.refuse_other_keys(field);
  for (const Key& key : section.keys) {
    if (key.section() != nullptr) {
      restore_section(*key.section(), field[key.name], experiment);
    } else {
      key.form()->restore(section.field_of(key, field), experiment);
    }
  }
}

Field root_of(const document::Node& document, document::Errors& errors) {
  Field root(document, errors);
  if (!root.is_map()) {
    root.refuse("it must hold keys and values, such as `trainable: ./train`");
    errors.throw_if_any();
  }
  return root;
}

}  // namespace

Experiment read_experiment(const document::Node& document, document::Errors& errors, Experiment defaults,
                           bool needs_trainable) {
  const Field root = root_of(document, errors);
  Draft draft{root, std::move(defaults)};
  read_section(top_level(), root, draft);
  relate_keys(draft, needs_trainable);
  errors.throw_if_any();
  return std::move(draft.experiment);
}

document::NodePtr parse_written(std::string_view text, const std::string& origin, document::Errors& errors) {
  // With its aliases written out and its defaults filled in, a file that was within the limits may be past
  // them.
  constexpr document::Limits kRoomy{
      .bytes = 64 * document::kMiB, .depth = 64, .values = 1'000'000, .text = 64 * document::kMiB};
  return document::parse(text, {std::make_shared<std::string>(origin), 1, 1}, errors, kRoomy);
}

document::NodePtr with_overrides(document::NodePtr root, const std::vector<std::string>& overrides,
                                 document::Errors& errors) {
  std::vector<std::string_view> typed;
  for (const Key& key : top_level().keys) {
    if (key.section() != nullptr && key.section()->is_typed()) typed.push_back(key.name);
  }
  for (const std::string& assignment : overrides)
    root = document::with_override(root, assignment, typed, errors);
  return root;
}

Experiment from_yaml(std::string_view text, const std::string& origin) {
  document::Errors errors;
  const document::NodePtr document = parse_written(text, origin, errors);
  return read_experiment(*document, errors, {}, false);
}

Experiment from_stored(std::string_view text, const std::string& origin) {
  document::Errors errors;
  const document::NodePtr document = parse_written(text, origin, errors);
  Experiment experiment;
  restore_section(top_level(), root_of(*document, errors), experiment);
  errors.throw_if_any();
  fill_in_scheduler(experiment);  // every scheduler goes by `max_t`, but only `asha` has it as a key
  return experiment;
}

ExperimentFile::ExperimentFile(std::filesystem::path path)
    : path_(std::move(path)), root_(document::parse_file(path_, errors_)) {}

std::string ExperimentFile::name(const std::vector<std::string>& overrides) const {
  document::Errors errors;
  const document::NodePtr root = with_overrides(root_, overrides, errors);
  const document::Entry* name = root->find("name");
  return name != nullptr && !name->value->text.empty() ? name->value->text : path_.stem().string();
}

Experiment ExperimentFile::load(const std::vector<std::string>& overrides,
                                Experiment::Purpose purpose) const {
  refuse_wandb_sweep(*root_, path_);
  refuse_katib_experiment(*root_, path_);
  document::Errors errors = errors_;
  const document::NodePtr root = with_overrides(root_, overrides, errors);
  Experiment defaults;
  defaults.name = path_.stem().string();
  defaults.folder = std::filesystem::is_fifo(path_)
                        ? std::filesystem::current_path()
                        : std::filesystem::weakly_canonical(std::filesystem::absolute(path_).parent_path());
  return read_experiment(*root, errors, std::move(defaults), purpose == Experiment::Purpose::run);
}

}  // namespace ratchet::experiment

ratchet::Experiment ratchet::Experiment::load(const std::filesystem::path& path,
                                              const std::vector<std::string>& overrides, Purpose purpose) {
  return experiment::ExperimentFile(path).load(overrides, purpose);
}
