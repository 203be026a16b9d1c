#include "script/file_names.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <vector>

namespace ratchet::script {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/// The runs of letters in the file's own name, in lower case. The last is its extension, if it has one.
std::vector<std::string> words_of(std::string_view path) {
  std::vector<std::string> words(1);
  for (const char byte : path.substr(path.rfind('/') + 1)) {
    if (std::isalpha(static_cast<unsigned char>(byte)) != 0) {
      words.back() += static_cast<char>(std::tolower(byte));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.size() > 1 && words.back().empty()) words.pop_back();
  return words;
}

bool is_among(const std::string& word, Names names) { return std::ranges::count(names, word) > 0; }

bool has_any(const std::vector<std::string>& words, Names names) {
  return std::ranges::any_of(words, [&](const std::string& word) { return is_among(word, names); });
}

bool is_text(const std::vector<std::string>& words) {
  return words.size() == 1 || is_among(words.back(), {"txt", "json", "jsonl", "csv", "tsv"});
}

}  // namespace

std::string family_of(std::string_view path) {
  std::string family;
  for (std::size_t at = 0; at < path.size(); ++at) {
    const bool is_point = path[at] == '.' && at + 1 < path.size() && is_digit(path[at + 1]);
    if (family.ends_with('#') && (is_digit(path[at]) || is_point)) continue;
    family += is_digit(path[at]) ? '#' : path[at];
  }
  return family;
}

bool is_record_name(std::string_view path) {
  const std::vector<std::string> words = words_of(path);
  return is_among(words.back(), {"log", "png", "jpg", "jpeg", "svg", "pdf", "html", "wandb", "lock"}) ||
         has_any(words, {"tfevents"}) ||
         (is_text(words) &&
          has_any(words, {"log", "logs", "metrics", "history", "results", "stdout", "stderr"}));
}

bool is_settings_name(std::string_view path) {
  const std::vector<std::string> words = words_of(path);
  return is_among(words.back(), {"yaml", "yml", "toml", "ini", "cfg", "md", "py", "sh"}) ||
         has_any(words, {"config", "settings", "args", "arguments", "hparams", "hyperparameters", "options",
                         "opts"}) ||
         (is_text(words) &&
          has_any(words, {"params", "parameters", "command", "env", "info", "meta", "metadata"}));
}

bool is_model_name(std::string_view path) {
  const std::vector<std::string> words = words_of(path);
  return words.size() > 1 &&
         (is_among(words.back(), {"pt", "pth", "ckpt", "keras", "safetensors", "onnx", "joblib", "ubj"}) ||
          (has_any(words, {"model", "weights", "checkpoint", "ckpt", "best"}) && !is_settings_name(path) &&
           !is_record_name(path)));
}

bool counts_progress(std::string_view path) {
  const std::vector<std::string> words = words_of(path);
  return has_any(words, {"epoch", "step"}) && !has_any(words, {"rank", "shard", "part", "of"});
}

bool is_best_name(std::string_view path) {
  return has_any(words_of(path.substr(0, path.find('/'))), {"best"}) || has_any(words_of(path), {"best"});
}

bool is_output_name(std::string_view path) {
  return has_any(words_of(path), {"checkpoint", "checkpoints", "ckpt", "ckpts", "out", "output", "outputs",
                                  "runs", "logs", "models", "results", "weights"});
}

}  // namespace ratchet::script
