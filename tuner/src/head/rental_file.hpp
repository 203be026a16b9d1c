#pragma once

#include <filesystem>

#include "providers/cluster.hpp"
#include "scaling/orders.hpp"

namespace ratchet::head {

/// A head's note of the machines that it holds, in its provider's folder. An engine lists their names, but
/// not their types or prices.
class RentalFile {
 public:
  explicit RentalFile(const std::filesystem::path& folder) : path_(folder / "machines.txt") {}

  const std::filesystem::path& path() const { return path_; }

  /// Those of an earlier head, which has paid for them until this Unix time.
  scaling::Rentals read(const providers::Cluster& cluster, double paid_until);
  /// Does nothing if it has just these machines.
  void write(const scaling::Rentals& rentals);

 private:
  std::filesystem::path path_;
  std::map<std::string, double> started_at_;  ///< Unix times
};

}  // namespace ratchet::head
