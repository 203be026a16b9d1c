#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace ratchet::simulate {

/// Reads the rows of a CSV file in UTF-8. The first row decides whether commas, semicolons or tabs part
/// cells.
class CsvReader {
 public:
  /// Throws InputError.
  explicit CsvReader(const std::filesystem::path& path);

  /// The next row that is not blank, without the spaces around its cells and the empty cells at its end.
  std::optional<std::vector<std::string>> next();

  /// Throws InputError about the last row.
  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  bool read_line(std::string& line);
  std::vector<std::string> split(std::string line, char separator);

  std::filesystem::path path_;
  std::ifstream file_;
  std::int64_t lines_ = 0;
  std::int64_t row_line_ = 1;
  std::optional<char> separator_;
};

}  // namespace ratchet::simulate
