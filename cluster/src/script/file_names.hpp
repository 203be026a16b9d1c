#pragma once

#include <string>
#include <string_view>

// What a path in a script's folder suggests before anything is known of its contents.
namespace ratchet::script {

/// The path with each number replaced by `#`, so that `epoch_3.pt` and `epoch_4.pt` are one family.
std::string family_of(std::string_view path);

/// A log, a plot or a table of metrics. Writing it is never a save.
bool is_record_name(std::string_view path);

/// Writing it is no save until its contents have changed from one result to another.
bool is_settings_name(std::string_view path);

}  // namespace ratchet::script
