#include "head/rental_file.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "os/loop.hpp"
#include "store/file.hpp"

namespace ratchet::head {

scaling::Rentals RentalFile::read(double paid_until) {
  scaling::Rentals rentals;
  std::ifstream file(path_);
  std::string name;
  scaling::Rental rental;
  for (double since = 0; file >> name >> std::quoted(rental.source.type) >> std::quoted(rental.source.zone) >>
                         rental.price >> since;) {
    started_at_[name] = since;
    rental.paid_until = os::now() - (os::unix_time() - std::max(since, paid_until));
    rentals[name] = rental;
  }
  return rentals;
}

void RentalFile::write(const scaling::Rentals& rentals) {
  const auto have_same_name = [](const auto& one, const auto& other) { return one.first == other.first; };
  if (std::ranges::equal(rentals, started_at_, have_same_name)) return;
  std::erase_if(started_at_, [&](const auto& entry) { return !rentals.contains(entry.first); });
  std::ostringstream text;
  text << std::setprecision(17);
  for (const auto& [name, rental] : rentals) {
    text << name << ' ' << std::quoted(rental.source.type) << ' ' << std::quoted(rental.source.zone) << ' '
         << rental.price << ' ' << started_at_.emplace(name, os::unix_time()).first->second << '\n';
  }
  store::write_file(path_, text.str());
}

}  // namespace ratchet::head
