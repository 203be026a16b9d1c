#include "store/mirror_lag.hpp"

#include <fstream>
#include <iomanip>
#include <sstream>

#include "os/loop.hpp"
#include "store/file.hpp"
#include "store/queue_file.hpp"

namespace ratchet::store {
namespace {

std::filesystem::path file_of(const Folder& head) { return head.mirror() / "state"; }

}  // namespace

std::optional<MirrorState> read_mirror_state(const Folder& head) {
  MirrorState state;
  if (std::ifstream(file_of(head)) >> std::quoted(state.address) >> state.current_at >>
      std::quoted(state.problem))
    return state;
  return std::nullopt;
}

void write_mirror_state(const Folder& head, const MirrorState& state) {
  std::ostringstream text;
  text << std::setprecision(17) << std::quoted(state.address) << ' ' << state.current_at << ' '
       << std::quoted(state.problem) << '\n';
  replace_file(file_of(head), text.str(), false);
}

std::optional<MirrorLag> mirror_lag(const Folder& folder, Reader& reader) {
  const std::optional<MirrorState> state = read_mirror_state(head_of(folder));
  if (!state) return std::nullopt;
  MirrorLag lag{*state};
  const double written_at = static_cast<double>(reader.stamp()) / 1e6;
  if (written_at <= lag.state.current_at) return lag;
  const double since = lag.state.current_at > 0 ? lag.state.current_at : reader.experiment().began_at;
  lag.seconds = std::max(0.0, (reader.head_is_live() ? os::unix_time() : written_at) - since);
  return lag;
}

}  // namespace ratchet::store
