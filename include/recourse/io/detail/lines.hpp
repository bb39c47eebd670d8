#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "recourse/core/error.hpp"

namespace recourse::detail {

struct TextLine {
  std::string text;
  std::size_t number = 0;  ///< From 1.
};

/// The lines of a file, or of standard input for "-", ended by LF, CRLF or CR, with a look ahead. The file is
/// read once, so it may be a pipe.
class Lines {
 public:
  static constexpr std::size_t max_length = std::size_t{16} << 20U;

  explicit Lines(const std::string& path)
      : name_{path == "-" ? "standard input" : path},
        file_{path == "-" ? stdin : std::fopen(path.c_str(), "rb")} {
    if (!file_) fail_to_read();
    fill();
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
    if (rest_.starts_with("\xFF\xFE") || rest_.starts_with("\xFE\xFF") ||
        rest_.substr(0, 16).find('\0') != std::string_view::npos) {
      fail(name_, ": this is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as \"CSV UTF-8\")");
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }

  bool next(TextLine& line) {
    if (ahead_.empty()) return read(line);
    line = std::move(ahead_.front());
    ahead_.pop_front();
    return true;
  }

  /// The line that `next` will give after `skipped` others; null past the end.
  const TextLine* peek(std::size_t skipped) {
    for (TextLine line; ahead_.size() <= skipped; line = {}) {
      if (!read(line)) return nullptr;
      ahead_.push_back(std::move(line));
    }
    return &ahead_[skipped];
  }

  void skip(std::size_t count) {
    for (TextLine line; count > 0 && next(line);) --count;
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const {
      if (file != stdin) std::fclose(file);
    }
  };

  [[noreturn]] void fail_to_read() const {
    const std::string cause = std::generic_category().message(errno);
    fail("cannot read ", name_, ": ", cause);
  }

  bool fill() {
    if (std::feof(file_.get()) != 0) return false;
    rest_ = {buffer_.data(), std::fread(buffer_.data(), 1, buffer_.size(), file_.get())};
    if (std::ferror(file_.get()) != 0) fail_to_read();
    return !rest_.empty();
  }

  bool read(TextLine& line) {
    line.text.clear();
    line.number = ++count_;
    while (!rest_.empty() || fill()) {
      if (std::exchange(after_return_, false) && rest_.front() == '\n') {
        rest_.remove_prefix(1);
        continue;
      }
      std::string_view part = rest_.substr(0, rest_.find('\n'));
      part = part.substr(0, part.find('\r'));
      line.text += part;
      rest_.remove_prefix(part.size());
      if (line.text.size() > max_length) fail(name_, ", line ", count_, ": the limit for a line is 16 MB");
      if (!rest_.empty()) {
        after_return_ = rest_.front() == '\r';
        rest_.remove_prefix(1);
        return true;
      }
    }
    return !line.text.empty();
  }

  std::string name_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 16U);
  std::unique_ptr<std::FILE, Close> file_;
  std::string_view rest_;
  std::deque<TextLine> ahead_;
  std::size_t count_ = 0;
  bool after_return_ = false;
};

}  // namespace recourse::detail
