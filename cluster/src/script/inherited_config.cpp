#include "script/inherited_config.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>

#include "script/code_reading.hpp"
#include "script/file_names.hpp"
#include "script/file_search.hpp"
#include "script/report.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string& name, std::string_view evidence) {
  throw Ambiguity(fmt::format(
      "it goes on from a checkpoint with another `{0}`, and may train with that old value, since {1}. Have "
      "the script keep its own value when it loads, or use Ratchet's callback for Lightning or Transformers, "
      "or start again with `--fresh` and `scheduler: auto`. If you know that the script does train with its "
      "new value, write `checkpoint: {{keeps_config: true}}` and run again",
      name, evidence));
}

std::string as_pickled(double value) {
  auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
  if (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
  return 'G' + std::string(bytes.begin(), bytes.end());
}

std::string as_text(double value) { return fmt::format("{}", value); }

bool has_many_digits(double value) { return std::stod(fmt::format("{:.5g}", value)) != value; }

std::map<std::string, fs::file_time_type> files_in(const fs::path& folder) {
  std::map<std::string, fs::file_time_type> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (fs::is_regular_file(entry.symlink_status()))
      files[entry.path().lexically_relative(folder)] = entry.last_write_time();
  }
  return files;
}

}  // namespace

InheritedConfig::InheritedConfig(const Setup& setup, const std::string& saved, Config own,
                                 const fs::path& restored)
    : saved_(saved), own_(std::move(own)) {
  if (saved.empty() || restored.empty() || setup.script.keeps_config) return;
  for (const auto& [name, value] : Config::from_json(saved)) {
    if (!own_.contains(name) || own_.at(name) == value) continue;
    const AfterRestore read = read_after_restore(setup, name);
    if (!read.doubt.empty()) refuse(name, read.doubt);
    if (const double* number = value.as<double>();
        number != nullptr && *number != 0 && !read.may_record_old_value)
      telling_[name] = *number;
  }
  if (!telling_.empty()) inherited_ = files_in(restored);
}

std::string InheritedConfig::check(const fs::path& save) {
  if (telling_.empty()) return own_.to_json();
  bool has_own_state = false;
  for (const auto& [file, time] : files_in(save)) {
    const auto inherited = inherited_.find(file);
    if (is_record_name(file) || (inherited != inherited_.end() && inherited->second == time)) continue;
    has_own_state = has_own_state || !is_settings_name(file);
    const auto has = [path = save / file](const std::string& text) {
      return file_has(path, text, Compressed::lacks_it);
    };
    for (const auto& [name, value] : telling_) {
      // A file with both values is a history, and a text may have a short number by chance.
      const auto has_only_old = [&, old = value, own = own_.get<double>(name)](const auto& form) {
        return has(form(old)) && !has(form(own));
      };
      if (has_only_old(as_pickled) || (has_many_digits(value) && has_only_old(as_text)))
        refuse(name, fmt::format("the {} that its script has saved since still has it", file));
    }
  }
  if (!has_own_state) return saved_;
  telling_.clear();
  return own_.to_json();
}

}  // namespace ratchet::script
