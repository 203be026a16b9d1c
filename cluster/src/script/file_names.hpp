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

/// Such as `model.pt`.
bool is_model_name(std::string_view path);

/// Such as `best.pt`: a copy that is kept only when a result is the best so far.
bool is_best_name(std::string_view path);

/// Of a folder, such as `checkpoints`.
bool is_output_name(std::string_view path);

/// Its numbers say how far training has got, as in `epoch=5.ckpt`, and not which part of a save it is.
bool counts_progress(std::string_view path);

}  // namespace ratchet::script
