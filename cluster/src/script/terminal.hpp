#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "script/moment.hpp"

namespace ratchet::script {

/// Turns a program's output into the texts that a terminal would show, one after another. It drops colours
/// and other escape sequences, and keeps only the first 64 KiB of a line.
class Terminal {
 public:
  /// The part of a line from this offset on was written at this moment.
  struct Piece {
    std::size_t offset = 0;
    Moment at;
  };

  /// A line as it stood before it was ended or drawn over.
  struct Draw {
    std::string_view text;
    std::int64_t row = 0;
    bool is_redrawn = false;  ///< it takes the place of other text, or other text takes its place
    bool ends_line = false;
    std::span<const Piece> pieces;

    /// When this character of `text` was written.
    Moment moment_of(const char* character) const;
  };

  explicit Terminal(std::function<void(const Draw&)> on_draw) : on_draw_(std::move(on_draw)) {}

  void write(std::string_view bytes, Moment at);
  /// There will be no more output.
  void finish() { end_line(); }

  /// What has been written, but is not known to be a whole draw yet.
  Draw unfinished() const {
    return {is_new_ ? std::string_view(text_) : "", row_, is_redrawn_, false, pieces_};
  }

 private:
  enum class Escape { none, begun, control, command, last_byte };

  void put(std::string_view text, Moment at);
  void obey(char control);
  void escape(char byte);
  void obey_sequence(char final_byte);
  void go_to_start();
  void end_draw(bool ends_line);
  void end_line();

  std::function<void(const Draw&)> on_draw_;
  std::string text_;
  std::vector<Piece> pieces_;
  bool is_new_ = false;        ///< `text_` has not been passed on
  bool has_returned_ = false;  ///< a carriage return has followed it, which a line feed may yet follow
  bool is_redrawn_ = false;
  bool is_cleared_ = false;  ///< the row's last draw was blank
  std::int64_t row_ = 0;
  std::int64_t lowest_row_ = 0;
  Escape escape_ = Escape::none;
  int parameter_ = 0;
};

}  // namespace ratchet::script
