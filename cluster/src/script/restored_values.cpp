#include "script/restored_values.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <boost/regex.hpp>

#include "script/parameter_flow.hpp"
#include "script/values_set_again.hpp"

namespace ratchet::script {
namespace {

/// Such a call restores objects that the code does not name in it.
constexpr const char* kFrameworkRestores =
    R"(resume_from_checkpoint\s*=(?!\s*(?:None|False))|\.fit\(.*ckpt_path\s*=(?!\s*None))"
    R"(|trainer\.train\((?!\)|resume_from)|accelerator\.load_state\(|BackupAndRestore)";
/// A module saves a tensor that it is given, such as a loss's `pos_weight`.
constexpr const char* kTensor =
    R"((?i)tensor\(|\bweight\s*=|pos_weight|Parameter\(|PReLU|torch\.(?:full|ones|linspace|arange|from_numpy)|\.fill_\()";
/// What a framework saves beside the weights, or the weights' own extras.
constexpr const char* kSavedObject =
    R"(optim|[sS]chedule|Adam|SGD|RMSprop|LR\(|Arguments\(|Trainer\(|Callback|Stopping\(|\.compile\(|lr_lambda)"
    R"(|register_buffer|extra_state|["']params["']|\bcheckpoint\[|\b(?:lr|learning_rate)\b)";

bool restores_unnamed_objects(const Lines& lines) {
  return (has(lines, kFrameworkRestores) && has(lines, R"(lightning|transformers|accelerat|keras)")) ||
         (has(lines, R"(\bkeras\b)") && has(lines, R"(\bload_(?:model|weights)\((?!.*compile\s*=\s*False))"));
}

bool reaches_any(const ParameterFlow& flow, const Lines& lines, const char* pattern) {
  const boost::regex compiled(pattern);
  return std::ranges::any_of(lines, [&](const std::string& line) {
    return boost::regex_search(line, compiled) && flow.reaches(line);
  });
}

/// A later attempt finds such a file in its place, and may read it by any means.
bool writes_it_once(const ParameterFlow& flow, const Lines& lines) {
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (!reaches_any(flow, {lines[index]}, R"(\b(?:save|dump|write|to_csv|to_json|tofile)\w*\(|\becho\b.*>)"))
      continue;
    Lines around;
    for (std::optional at = index; at; at = header_of(lines, *at)) around.push_back(lines[*at]);
    if (has(around, R"(^\s*(?:else|except)\b|\bif\b.*(?:\bnot\b|== ?[01]\b|!)|\|\|)") &&
        !has(around, R"(^\s*(?:for|while)\b)"))
      return true;
  }
  return false;
}

/// The same code without the loads of a PyTorch module's weights, unless the parameter may be among them.
Lines without_plain_weights(Lines lines, const ParameterFlow& flow) {
  static const boost::regex load(R"(([\w.]+)\.load_state_dict\(.*)");
  if (has(lines, "register_buffer|extra_state|nn.Buffer") || reaches_any(flow, lines, kTensor)) return lines;
  for (std::string& line : lines) {
    boost::smatch found;
    if (boost::regex_search(line, found, load) &&
        has(lines, R"(\b\Q)" + found.str(1) + R"(\E\.(?:parameters|train|eval)\(\))"))
      line = found.prefix().str() + "pass";
  }
  return lines;
}

}  // namespace

bool restores_by_callback(const Lines& lines) {
  return has(lines, R"(\bratchet(?:\.| import .*)(?:lightning|huggingface)\b)") &&
         has(lines, R"(\bresume_from\()");
}

AfterRestore after_restore(const Lines& lines, const std::string& parameter) {
  const ParameterFlow as_written(lines, parameter);
  const Lines code = without_values_set_again(without_plain_weights(lines, as_written), as_written);
  const ParameterFlow flow(code, parameter);
  if (const std::optional<std::string> name = flow.overwritten())
    return {.doubt = fmt::format("its script may load over {}",
                                 *name == kAnyName ? "any of its variables"
                                                   : '`' + *name + "`, which it makes from the new one")};
  if (reaches_any(flow, code, R"(\b(?:subprocess\.|os\.(?:system|exec|popen))(?!.*ratchet.*report))"))
    return {.doubt = "its script passes it to another program"};
  if (writes_it_once(flow, code))
    return {.doubt = "its script writes it to a file only sometimes, and so may read its parent's"};
  const bool has_callback = restores_by_callback(code);
  if (restores_unnamed_objects(code) &&
      (reaches_any(flow, code, kTensor) || (!has_callback && reaches_any(flow, code, kSavedObject))))
    return {.doubt = "its script's framework restores what holds it, such as the optimiser"};
  return {.may_record_old_value = has_callback || has(code, R"(StepLR\(|ExponentialLR\()")};
}

}  // namespace ratchet::script
