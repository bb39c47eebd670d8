#include "output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <numeric>
#include <system_error>

#include "json_lines.hpp"
#include "recourse/io/explainer.hpp"
#include "recourse/io/stream.hpp"

namespace cli {

using namespace recourse;

namespace {

std::atomic<const char*> unfinished_file{nullptr};

extern "C" void remove_unfinished_file(int signal) {
  if (const char* path = unfinished_file.load()) ::unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void remove_on_signals(const char* path) {
  unfinished_file = path;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGABRT}) {
    if (std::signal(signal, remove_unfinished_file) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size fails the write, like a full disk
}

bool is_same_file(const struct stat& file, const std::string& path) {
  struct stat other{};
  const int failed = path == "-" ? ::fstat(STDIN_FILENO, &other) : ::stat(path.c_str(), &other);
  return failed == 0 && file.st_dev == other.st_dev && file.st_ino == other.st_ino;
}

/// The regular file that the output goes to or will replace.
struct Destination {
  std::string name;
  struct stat file;
};

std::optional<Destination> destination;
std::vector<std::string> protected_inputs;

void refuse_to_write_over(const std::string& input) {
  if (destination && is_same_file(destination->file, input))
    throw WrongCall{destination->name + " is also an input; write to another file"};
}

void claim_destination(const std::string& name, const struct stat& file,
                       const std::vector<std::string>& inputs) {
  destination = Destination{name, file};
  std::ranges::for_each(inputs, refuse_to_write_over);
  std::ranges::for_each(protected_inputs, refuse_to_write_over);
}

/// A line on a terminal that counts people, once a run has lasted long enough to need it.
class Progress {
 public:
  explicit Progress(const std::string& path) {
    std::error_code unknown;
    const std::uintmax_t size = std::filesystem::file_size(path, unknown);
    if (!unknown) total_bytes_ = size;
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void advance(std::size_t people, std::size_t bytes) {
    bytes_ += bytes;
    const auto now = std::chrono::steady_clock::now();
    if (!terminal_ || now - last_ < std::chrono::milliseconds{250}) return;
    last_ = now;
    shown_ = true;
    const std::string share = total_bytes_ == 0 ? "" : text(" (", 100 * bytes_ / total_bytes_, "%)");
    std::fputs(text("\rrecourse: ", people, " done", share, "\x1b[K").c_str(), stderr);
  }

  void clear() {
    if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
  }

 private:
  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  std::uintmax_t bytes_ = 0;
  std::uintmax_t total_bytes_ = 0;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

struct Block {
  std::string out;
  std::vector<std::string> errors;
  Tally tally;
  std::size_t bytes = 0;
};

io::Answer invalid(std::string message) {
  return {.result = {.status = Status::invalid_input, .message = std::move(message)}};
}

std::string place_in(const Inputs& json, const io::Record& record) {
  return text(json.paths.people == "-" ? "standard input" : json.paths.people, ", row ", record.row,
              " (line ", record.line.number, ')');
}

/// From a pipe each line is answered before the next is read, since the writer may be waiting for that
/// answer. A file's lines go to threads, a run at a time.
void stream_json(const Inputs& json, const io::People& people, std::size_t threads,
                 const std::function<void(const io::Person&, Block&)>& work,
                 const std::function<void(const Block&)>& deliver) {
  const auto answer = [&](const io::Record& record) {
    io::Person person;
    try {
      if (record.line.text.empty()) throw Error{"the limit for a line is 16 MB", ErrorKind::limit};
      person = people.read(io::parse_person(record.line.text));
    } catch (const Error& error) {
      person.error = error.what();
    }
    person.record = record;
    if (!person.error.empty()) person.error = text(place_in(json, record), ": ", person.error);
    Block block;
    work(person, block);
    return block;
  };
  JsonLines lines{json.paths.people};
  const std::size_t length = json.piped() ? 1 : 256;
  for (bool more = true; more;) {
    std::vector<io::Record> run;
    for (io::Record record; more && run.size() < length;) {
      more = lines.next(record);
      if (more) run.push_back(record);
    }
    for (const Block& block : batch(run, answer, {.threads = length == 1 ? 1 : threads})) deliver(block);
  }
}

std::optional<io::Answer> guarded(const io::People& people, const Inputs* json, const io::Person& person,
                                  const Answerer& answer) {
  if (!person.error.empty()) return invalid(person.error);
  std::optional<io::Answer> out;
  try {
    out = answer(person);
  } catch (const Error& error) {
    out = invalid(error.what());
  }
  if (out && out->result.status == Status::invalid_input) {
    out->result.message =
        text(json != nullptr ? place_in(*json, person.record) : people.file().place(person.record), ": ",
             out->result.message);
  }
  return out;
}

}  // namespace

void note(std::string_view words) {
  // The library knows nothing of the command, so these add to its messages what to type.
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> hints{{
      {"or name its encoding", ", with --encoding"},
      {"needs reference data", "; give the people to use with --reference"},
      {"so the rules must list the values of", "; `recourse init` drafts them"},
      {"train the manifold again", " (`recourse manifold`)"},
      {"say which of them the treated have", ", with --treated"},
      {"in quotes as [target] class", ", or with --good"},
      {"plans are JSON lines", ", as `--format jsonl` prints them"},
      {"count as refused and undecided", " Give suggest a --model."},
  }};
  std::string line = "recourse: " + io::printable(words);
  for (const auto& [phrase, hint] : hints) {
    if (words.find(phrase) != std::string_view::npos) line += hint;
  }
  std::fputs((line += '\n').c_str(), stderr);
}

std::string json_string(const std::string& words) {
  return nlohmann::json(words).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void protect_input(const std::string& path) { refuse_to_write_over(protected_inputs.emplace_back(path)); }

Output::Output(const std::string& path, const std::vector<std::string>& inputs) {
  if (!path.empty() && path != "-" && path != "/dev/stdout") {
    name_ = path;
    struct stat old{};
    const bool exists = ::stat(path.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
      descriptor_ = ::open(path.c_str(), O_WRONLY);  // a device or a pipe cannot be replaced
    } else {
      if (exists) claim_destination(path, old, inputs);
      if (exists && ::access(path.c_str(), W_OK) != 0) fail();
      target_ = exists ? std::filesystem::canonical(path) : std::filesystem::path{path};
      const auto time = std::chrono::system_clock::now().time_since_epoch().count();
      temporary_ = (target_.parent_path() / text(".recourse-", ::getpid(), '-', time)).string();
      remove_on_signals(temporary_.c_str());
      descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL, exists ? 0600 : 0666);
      if (descriptor_ >= 0 && exists) ::fchmod(descriptor_, old.st_mode & 0777U);
    }
    if (descriptor_ < 0) {
      unfinished_file = nullptr;
      fail();
    }
  } else if (struct stat open{}; ::fstat(descriptor_, &open) == 0 && S_ISREG(open.st_mode)) {
    claim_destination(name_, open, inputs);
  }
  terminal_ = ::isatty(descriptor_) != 0;
}

Output::~Output() {
  if (descriptor_ > STDERR_FILENO) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  unfinished_file = nullptr;
  destination.reset();
}

void Output::write(std::string_view bytes) {
  const std::string safe = terminal_ ? io::printable(bytes, "\n\t") : std::string{};
  if (terminal_) bytes = safe;
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void Output::commit() {
  if (temporary_.empty()) return;
  if (::close(std::exchange(descriptor_, -1)) != 0 || ::rename(temporary_.c_str(), target_.c_str()) != 0)
    fail();
  unfinished_file = nullptr;
  temporary_.clear();
}

void Output::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw Error{text("cannot write ", name_, ": ", cause)};
}

void Printing::add_flags(std::vector<Flag>& flags) {
  flags.push_back({"--format NAME", &format, "text is for reading", false, {"text", "jsonl", "csv", "rows"}});
  flags.push_back({"--out FILE", &out, "Write here; the file is replaced only by a complete one"});
  flags.push_back({"--threads N", &threads, "Default: one per processor"});
}

io::Format Printing::chosen_format() const {
  if (format == "jsonl") return io::Format::jsonl;
  if (format == "csv") return io::Format::csv;
  return format == "rows" ? io::Format::rows : io::Format::text;
}

std::size_t Tally::total() const { return std::accumulate(counts.begin(), counts.end(), std::size_t{0}); }

std::string Tally::summary() const {
  std::string out = text(total(), total() == 1 ? " person" : " people");
  const char* joint = ": ";
  const auto add = [&](Status status, std::string_view words) {
    if ((*this)[status] != 0) append(out, std::exchange(joint, ", "), (*this)[status], ' ', words);
  };
  add(Status::approved, "already approved");
  add(Status::optimal, "with a plan proved cheapest");
  add(Status::feasible, "with a plan not proved cheapest");
  add(Status::unverified, "with an unchecked suggestion");
  add(Status::infeasible, "proved to have no plan");
  add(Status::not_found, "with no plan found");
  add(Status::invalid_input, "with unusable data");
  return out;
}

Tally print_people(io::People& people, const Printing& printing, Output& output, const Print& print,
                   const Inputs* json) {
  constexpr std::size_t errors_shown = 10;
  if (printing.threads > 1024U) throw WrongCall{"--threads is at most 1024"};
  Progress progress{json != nullptr ? json->paths.people : people.file().name()};
  Tally tally;
  std::size_t errors = 0;
  const auto work = [&](const io::Person& person, Block& block) {
    std::string error;
    if (const auto status = print(person, block.out, error)) ++block.tally[*status];
    if (!error.empty()) block.errors.push_back(std::move(error));
    if (!person.error.empty()) ++block.tally.unread;
    block.bytes += person.record.line.text.size() + 1;
  };
  const auto deliver = [&](const Block& block) {
    if (output.on_terminal() || !block.errors.empty()) progress.clear();
    output.write(block.out);
    for (const std::string& error : block.errors) {
      if (++errors <= errors_shown) note(error);
    }
    for (std::size_t i = 0; i < tally.counts.size(); ++i) tally.counts.at(i) += block.tally.counts.at(i);
    tally.unread += block.tally.unread;
    progress.advance(tally.total(), block.bytes);
  };
  if (json != nullptr) {
    stream_json(*json, people, printing.threads.value_or(0), work, deliver);
  } else {
    io::stream<Block>(people, printing.threads.value_or(0), work, deliver);
  }
  progress.clear();
  if (errors > errors_shown) note(text("and ", errors - errors_shown, " more bad rows"));
  return tally;
}

Tally answer_people(io::People& people, const io::ResultWriter& writer, const Printing& printing,
                    Output& output, const Answerer& answer, const Inputs* json) {
  output.write(writer.header());
  const auto print = [&](const io::Person& person, std::string& out, std::string& error) {
    const std::optional<io::Answer> found = guarded(people, json, person, answer);
    if (!found) return std::optional<Status>{};
    writer.write(out, person, *found);
    if (found->result.status == Status::invalid_input) error = found->result.message;
    return std::optional{found->result.status};
  };
  return print_people(people, printing, output, print, json);
}

}  // namespace cli
