#include "script/write_history.hpp"

#include "support/catch.hpp"

namespace ratchet::script {

TEST_CASE("a change whose touch came during the look before keeps its place before the result") {
  const auto last_position = [](Seconds changed_at) {
    WriteHistory history({}, {{0, 0}});
    history.on_touch("model", {1, 1.0});
    history.on_touch("model", {2, 1.01});
    history.on_changes({{"model", FileChange::Kind::replaced, 9, 1.0}}, {3, 1.01});
    history.on_changes({{"model", FileChange::Kind::same, 9, changed_at}}, {5, 1.1});
    history.on_result({{4, 1.02}, 1.02, 1});
    history.settle_until(Moment::kNever);
    return history.families().at("model").last_position;
  };
  CHECK(last_position(1.005) == 0);
  CHECK(last_position(1.05) == 1);
}

}  // namespace ratchet::script
