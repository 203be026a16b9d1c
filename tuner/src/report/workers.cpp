#include "report/workers.hpp"

#include <ostream>

#include "json/writer.hpp"
#include "report/names.hpp"
#include "report/table.hpp"

namespace ratchet::report {
namespace {

using Machine = store::Reader::Machine;

std::string state_of(const Machine& machine) {
  const core::Health health = machine.record.health;
  return std::string(machine.attached || health == core::Health::set_aside ? name_of(health) : "gone");
}

}  // namespace

void workers_json(store::Reader& reader, std::ostream& out) {
  json::Writer text;
  text.begin_object();
  objects_member(text, "workers", reader.machines(), [&](const Machine& machine) {
    member(text, "id", machine.record.name);
    member(text, "name", machine.record.name);
    member(text, "host", json::unless_empty(machine.record.host));
    member(text, "state", state_of(machine));
    member(text, "attached", machine.attached.has_value());
    member(text, "type", json::unless_empty(machine.record.type));
    member(text, "zone", json::unless_empty(machine.record.zone));
    member(text, "running", machine.running);
    member(text, "trials", machine.trials);
    member(text, "failures", machine.failures);
    member(text, "money", machine.money);
    member(text, "reason", json::unless_empty(machine.record.reason));
  });
  text.end_object();
  out << text.take() << '\n';
}

void workers_text(store::Reader& reader, std::ostream& out) {
  std::vector<Row> rows{{"worker", "host", "state", "running", "trials", "failures", "reason"}};
  for (const Machine& machine : reader.machines()) {
    rows.push_back({printable(machine.record.name), printable(machine.record.host), state_of(machine),
                    std::to_string(machine.running), std::to_string(machine.trials),
                    std::to_string(machine.failures), printable(machine.record.reason)});
  }
  for (const std::string& line : tabulate(rows, "<<<>>><")) out << line << '\n';
}

}  // namespace ratchet::report
