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

TEST_CASE("a file that is seen empty before its touch comes is in its next save, which is one write") {
  for (const Seconds emptied_at : {1.012, 1.5}) {
    WriteHistory history({}, {{0, 0}});
    history.on_touch("model", {1, 1.0});
    history.on_changes({{"model", FileChange::Kind::replaced, 9, 1.0}}, {3, 1.01});
    history.on_result({{2, 1.005}, 1.005, 1});
    history.on_changes({{"model", FileChange::Kind::open, 0, 1.0}}, {4, 1.011});
    history.on_touch("model", {5, emptied_at});
    history.on_changes({{"model", FileChange::Kind::replaced, 9, 2.0}}, {6, 2.01});
    history.settle_until(Moment::kNever);
    const Family& model = history.families().at("model");
    REQUIRE(model.writes.size() == 2);
    CHECK(model.writes[0].ended.order == 3);
    CHECK(model.writes[1].position == 1);
    CHECK(model.writes[1].began.order == 4);
    CHECK_FALSE(model.is_saved_inside_steps);
  }
}

}  // namespace ratchet::script
