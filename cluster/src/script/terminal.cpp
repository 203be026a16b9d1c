#include "script/terminal.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::script {
namespace {

constexpr std::size_t kLongestLine = 64 << 10;
constexpr int kMostRows = 1000;
constexpr char kEscape = '\x1b';

bool is_control(char byte) { return static_cast<unsigned char>(byte) < ' ' && byte != '\t'; }

}  // namespace

Moment Terminal::Draw::moment_of(const char* character) const {
  const auto offset = static_cast<std::size_t>(character - text.data());
  return std::prev(std::ranges::upper_bound(pieces, offset, {}, &Piece::offset))->at;
}

void Terminal::write(std::string_view bytes, Moment at) {
  while (!bytes.empty()) {
    std::size_t taken = 1;
    if (escape_ != Escape::none && bytes.front() != '\n') {
      escape(bytes.front());
    } else if (is_control(bytes.front())) {
      obey(bytes.front());
    } else {
      taken = static_cast<std::size_t>(std::ranges::find_if(bytes, is_control) - bytes.begin());
      put(bytes.substr(0, taken), at);
    }
    bytes.remove_prefix(taken);
  }
}

void Terminal::put(std::string_view text, Moment at) {
  if (std::exchange(has_returned_, false)) {
    end_draw(false);
    text_.clear();
  }
  while (!pieces_.empty() && pieces_.back().offset >= text_.size()) pieces_.pop_back();
  pieces_.push_back({text_.size(), at});
  text_ += text.substr(0, kLongestLine - text_.size());
  is_new_ = true;
}

void Terminal::obey(char control) {
  if (control == '\n') return end_line();
  if (control == '\r') return go_to_start();
  if (control == kEscape) escape_ = Escape::begun;
  if (control != '\b') return;
  end_draw(false);
  while (!text_.empty() && (text_.back() & 0xc0) == 0x80) text_.pop_back();
  if (!text_.empty()) text_.pop_back();
}

void Terminal::escape(char byte) {
  switch (escape_) {
    case Escape::begun:
      parameter_ = 0;
      escape_ = byte == '['                  ? Escape::control
                : byte == ']'                ? Escape::command
                : byte == '(' || byte == ')' ? Escape::last_byte
                                             : Escape::none;
      return;
    case Escape::control:
      if (byte >= '0' && byte <= '9') parameter_ = std::min(parameter_ * 10 + byte - '0', kMostRows);
      if (byte >= '@') obey_sequence(byte);
      return;
    case Escape::command:  // It sets a title or a link, and ends with a bell or with ESC and a backslash.
      if (byte == '\a') escape_ = Escape::none;
      if (byte == kEscape) escape_ = Escape::last_byte;
      return;
    default:
      escape_ = Escape::none;
  }
}

void Terminal::obey_sequence(char final_byte) {
  escape_ = Escape::none;
  if (final_byte == 'G' || (final_byte == 'K' && parameter_ > 0)) go_to_start();
  if (final_byte != 'A' && final_byte != 'F') return;
  end_draw(false);
  text_.clear();
  has_returned_ = is_cleared_ = false;
  row_ -= std::max(parameter_, 1);
}

void Terminal::go_to_start() {
  has_returned_ = is_new_;
  if (is_new_) return;
  text_.clear();
  is_redrawn_ = true;
}

void Terminal::end_draw(bool ends_line) {
  // A progress bar that makes way for a message clears its row first. The message is then an ordinary line.
  const bool is_redrawn = !ends_line || (is_redrawn_ && !is_cleared_);
  is_redrawn_ = true;
  if (!std::exchange(is_new_, false)) return;
  is_cleared_ = text_.find_first_not_of(' ') == std::string::npos;
  if (!is_cleared_) on_draw_({text_, row_, is_redrawn, ends_line, pieces_});
}

void Terminal::end_line() {
  escape_ = Escape::none;
  end_draw(true);
  text_.clear();
  has_returned_ = is_cleared_ = false;
  is_redrawn_ = ++row_ < lowest_row_;
  lowest_row_ = std::max(lowest_row_, row_);
}

}  // namespace ratchet::script
