#include "head/rental_file.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "os/loop.hpp"
#include "providers/release_notes.hpp"
#include "store/file.hpp"

namespace ratchet::head {
namespace {

/// Stands for the start of a machine that waits in an engine's queue.
constexpr double kQueued = 0;

}  // namespace

scaling::Rentals RentalFile::read(const providers::Cluster& cluster, double paid_until) {
  scaling::Rentals rentals;
  std::ifstream file(path_);
  std::string name;
  scaling::Rental rental;
  for (double since = 0; file >> name >> std::quoted(rental.source.type) >> std::quoted(rental.source.zone) >>
                         rental.price >> since;) {
    started_at_[name] = since;
    const Seconds offset = os::now() - os::unix_time();
    rental.paid_until = since == kQueued ? kForever : offset + std::max(since, paid_until);
    rental.released_at = offset + providers::release_time(cluster, since).value_or(kForever);
    rentals[name] = rental;
  }
  return rentals;
}

void RentalFile::write(const scaling::Rentals& rentals) {
  const auto is_noted = [](const auto& rental, const auto& note) {
    return rental.first == note.first && (rental.second.paid_until == kForever) == (note.second == kQueued);
  };
  if (std::ranges::equal(rentals, started_at_, is_noted)) return;
  std::erase_if(started_at_,
                [&](const auto& entry) { return !rentals.contains(entry.first) || entry.second == kQueued; });
  std::ostringstream text;
  text << std::setprecision(17);
  for (const auto& [name, rental] : rentals) {
    if (rental.paid_until == kForever) started_at_[name] = kQueued;
    text << name << ' ' << std::quoted(rental.source.type) << ' ' << std::quoted(rental.source.zone) << ' '
         << rental.price << ' ' << started_at_.emplace(name, os::unix_time()).first->second << '\n';
  }
  store::replace_file(path_, text.str(), false);
}

}  // namespace ratchet::head
