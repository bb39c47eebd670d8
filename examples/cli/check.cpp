#include "recourse/core/check.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include "inputs.hpp"
#include "output.hpp"
#include "recourse/audit/shares.hpp"
#include "recourse/io/audit_files.hpp"
#include "recourse/io/explainer.hpp"
#include "recourse/io/plans_file.hpp"

namespace cli {
namespace {

using namespace recourse;

struct CheckOptions {
  Inputs inputs;
  Printing printing;
  std::string plans;
  std::string rows;
  std::vector<std::string> by;
};

/// A plan or a final row, to be checked.
struct Claim {
  io::SavedPlan saved;
  std::vector<double> final_values;
  std::string error;
};

/// Finds each person's claim: by the row that it states; else by id, if all have one of their own; else by
/// order, and then there must be one for everyone.
class Claims {
 public:
  Claims(std::string file, std::vector<Claim> claims, const io::People& people)
      : file_{std::move(file)}, claims_{std::move(claims)}, used_(claims_.size()), people_{people} {
    const auto all_have = [&](auto has) { return std::ranges::all_of(claims_, has, &Claim::saved); };
    const bool rows = all_have([](const io::SavedPlan& saved) { return saved.row.has_value(); });
    if (claims_.empty()) throw Error{text(file_, ": there is nothing to check")};
    if (!rows && people.has_ids() &&
        all_have([](const io::SavedPlan& saved) { return saved.id.has_value(); })) {
      for (std::size_t i = 0; i < claims_.size(); ++i) by_id_.emplace(key(*claims_[i].saved.id), i);
      if (by_id_.size() == claims_.size()) return;
      by_id_.clear();
    }
    in_order_ = !rows;
    for (std::size_t i = 0; i < claims_.size(); ++i) {
      const std::size_t row = claims_[i].saved.row.value_or(i);
      if (!by_row_.emplace(row, i).second)
        throw Error{text(place(claims_[i]), ": row ", row, " has a plan already")};
    }
  }

  /// Null for someone who has none.
  const Claim* of(const io::Person& person) {
    const auto look = [&](const auto& index, const auto& wanted) -> const Claim* {
      const auto found = index.find(wanted);
      if (found == index.end()) return nullptr;
      used_[found->second] = true;
      return &claims_[found->second];
    };
    const Claim* claim = by_id_.empty() ? look(by_row_, person.record.row) : look(by_id_, key(person.id));
    if (claim == nullptr && in_order_) mismatch(text("it ends before row ", person.record.row));
    if (claim != nullptr && claim->error.empty() && people_.has_ids() &&
        key(claim->saved.id.value_or(person.id)) != key(person.id)) {
      mismatch(text("line ", claim->saved.line, " is for '", *claim->saved.id, "', but row ",
                    person.record.row, " is '", person.id, "'"));
    }
    return claim;
  }

  /// Throws if a claim found no person. A row that could not be read may have been theirs.
  void finish(const Tally& tally) const {
    const auto left = [](const std::atomic<bool>& used) { return !used; };
    if (std::cmp_less_equal(std::ranges::count_if(used_, left), tally.unread)) return;
    const auto first = static_cast<std::size_t>(std::ranges::find_if(used_, left) - used_.begin());
    const io::SavedPlan& saved = claims_[first].saved;
    mismatch(text("line ", saved.line, " is for ",
                  by_id_.empty() ? text("row ", saved.row.value_or(first)) : "'" + *saved.id + "'",
                  ", who is not there"));
  }

 private:
  /// `--format rows` puts an apostrophe before an id that looks like a formula.
  static std::string key(std::string_view id) {
    return std::string{
        id.substr(id.starts_with('\'') && id.find_first_of("=+-@") == id.find_first_not_of(' ', 1) ? 1 : 0)};
  }

  [[nodiscard]] std::string place(const Claim& claim) const {
    return text(file_, ", line ", claim.saved.line);
  }

  /// Not an `Error`, which would cost only one row.
  [[noreturn]] void mismatch(std::string_view cause) const {
    throw std::runtime_error{text(file_, " does not match ", people_.file().name(), ": ", cause)};
  }

  std::string file_;
  std::vector<Claim> claims_;
  std::vector<std::atomic<bool>> used_;
  const io::People& people_;
  std::unordered_map<std::size_t, std::size_t> by_row_;
  std::unordered_map<std::string, std::size_t> by_id_;
  bool in_order_ = false;
};

/// Also tells which of the files have changed since the plans were made.
std::vector<Claim> read_plans(const std::string& path, const Problem& problem, const InputRecord& now) {
  std::vector<Claim> claims;
  std::map<std::vector<std::string>, std::size_t> changed;
  std::set<std::string> versions;
  for (io::SavedPlan& saved : io::read_plans(path, problem)) {
    const InputRecord then = std::exchange(saved.inputs, {});
    if (const auto files = changed_files(then, now); !files.empty()) ++changed[files];
    if (!then.version.empty() && then.version != now.version) versions.insert(then.version);
    claims.push_back({std::move(saved)});
  }
  for (const auto& [files, plans] : changed) {
    note(text("changed since ", plans == claims.size() ? "the" : text(plans, " of the"),
              " plans were made: ", files_in_words(files)));
  }
  for (const std::string& other : versions)
    note(text("plans were made by version ", other, ", and this is ", now.version));
  return claims;
}

std::vector<Claim> read_rows(io::People rows) {
  std::vector<Claim> claims;
  io::Cells cells;
  for (io::Person row; rows.next(row, cells);) {
    claims.push_back({{.line = row.record.line.number}, row.values, row.error});
    if (!row.id.empty()) claims.back().saved.id = row.id;
  }
  return claims;
}

bool made_for_other_values(const Plan& plan, const io::Person& person) {
  return std::ranges::any_of(plan.changes, [&](const Change& change) {
    const double present = person.values[change.feature];
    // Other tools print six or seven digits. A missing value compares false.
    return std::abs(change.from - present) > 1e-6 * std::max(std::abs(change.from), std::abs(present));
  });
}

bool proposes_nothing(const Claim& claim, const io::Person& person) {
  if (!claim.final_values.empty()) {
    const auto same = [](double a, double b) { return a == b || (is_missing(a) && is_missing(b)); };
    return std::ranges::equal(claim.final_values, person.values, same);
  }
  const Plan& plan = claim.saved.plan;
  return plan.actions.empty() && plan.changes.empty() && claim.saved.unknown.empty();
}

Verdict judge(const Problem& problem, const io::Person& person, const Claim& claim) {
  if (!claim.error.empty()) throw Error{claim.error};
  if (!claim.final_values.empty())
    return check_final(problem, person.values, claim.final_values, person.request);
  Verdict verdict = check(problem, person.values, claim.saved.plan, person.request);
  if (!claim.saved.unknown.empty()) {
    verdict.valid = false;
    verdict.reasons = claim.saved.unknown;
  }
  return verdict;
}

io::Answer to_answer(Verdict verdict) {
  io::Answer answer{.result = {.probability_before = verdict.probability_before}};
  answer.extra_json =
      verdict.valid ? R"(, "valid": true, "reasons": [)" : R"(, "valid": false, "reasons": [)";
  for (const std::string& reason : verdict.reasons) {
    append(answer.extra_json, answer.notes.empty() ? "" : ", ", json_string(reason));
    answer.notes.push_back("Not valid: " + reason + (reason.ends_with('?') ? "" : "."));
  }
  answer.extra_json += ']';
  if (!verdict.valid) return answer;
  const bool stays = verdict.plan.is_empty();
  answer.result.status = stays ? Status::approved : Status::feasible;
  if (!stays) answer.result.plan = std::move(verdict.plan);
  return answer;
}

/// Counts, from any number of threads, the plans that promised approval and no longer give it.
class Promises {
 public:
  explicit Promises(std::vector<Grouping> groupings)
      : groupings_{std::move(groupings)},
        broken_(groupings_.empty() ? 0 : groupings_[0].of.size(), missing) {}

  void add(std::size_t row, bool kept) {
    const std::scoped_lock lock{mutex_};
    if (row >= broken_.size()) broken_.resize(row + 1, missing);
    broken_[row] = kept ? 0 : 1;
  }

  void print() const {
    for (const GroupShare& group : shares_by_group(broken_, groupings_)) {
      if (group.whole == 0 || (groupings_.empty() && group.part == 0)) continue;
      std::string words = "broken promises";
      for (std::size_t i = 0; i < group.columns.size(); ++i)
        append(words, ", ", group.columns[i], '=', group.levels[i].empty() ? "(unknown)" : group.levels[i]);
      note(text(words, ": ", static_cast<std::size_t>(group.part), " of ", group.whole, " (",
                std::round(group.share() * 1000) / 10, "%)"));
    }
  }

 private:
  std::vector<Grouping> groupings_;
  std::vector<double> broken_;  ///< By row.
  std::mutex mutex_;
};

int check_all(const CheckOptions& options) {
  if (options.plans.empty() == options.rows.empty()) throw WrongCall{"give either --plans or --rows"};
  Output output{options.printing.out, options.inputs.all({options.plans, options.rows})};
  const io::RulesFile rules = options.inputs.read_rules();
  io::Loaded loaded = options.inputs.load(rules);
  const Explainer explainer = io::explainer_of(
      loaded,
      {.method = Method::search, .safeguards = options.inputs.safeguards(loaded, options.printing.threads)});
  note_safeguards(explainer);
  const Problem& problem = explainer.problem();
  const InputRecord record = options.inputs.record(loaded);
  Promises promises{options.by.empty() ? std::vector<Grouping>{}
                                       : io::read_groupings(options.inputs.people(), options.by)};
  Claims claims{options.plans + options.rows,
                options.rows.empty()
                    ? read_plans(options.plans, problem, record)
                    : read_rows(loaded.people.others(options.inputs.paths.source(options.rows), rules.id)),
                loaded.people};
  const io::ResultWriter writer{
      loaded.people,
      problem.catalog(),
      {.format = options.printing.chosen_format(),
       .advice = {.cut_off = rules.rules.target.probability, .graded = problem.graded()},
       .inputs = record}};

  std::atomic<std::size_t> moved{0};
  std::atomic<std::size_t> planless{0};
  const auto answer = [&](const io::Person& person) -> std::optional<io::Answer> {
    const Claim* claim = claims.of(person);
    if (claim == nullptr) return std::nullopt;
    io::Answer out = to_answer(judge(problem, person, *claim));
    if (out.result.status == Status::not_found && proposes_nothing(*claim, person)) ++planless;
    if (!proposes_nothing(*claim, person) || claim->saved.plan.wait > 0)
      promises.add(person.record.row, out.result.status != Status::not_found);
    if (made_for_other_values(claim->saved.plan, person)) {
      out.notes.emplace_back("The plan was made for other values than this person has now.");
      ++moved;
    }
    return out;
  };
  const Tally tally = answer_people(loaded.people, writer, options.printing, output, answer);
  claims.finish(tally);
  output.commit();
  note(text(tally.total(), " checked: ", tally[Status::feasible], " valid, ",
            tally[Status::not_found] - planless, " not valid, ", planless.load(), " refused with no plan, ",
            tally[Status::approved], " approved with no plan, ", tally[Status::invalid_input],
            " with unusable data"));
  promises.print();
  if (moved > 0) {
    note(text(moved.load(), " of the plans start from other values than ", loaded.people.file().name(),
              " has; is it the right file?"));
  }
  return tally.exit_status();
}

}  // namespace

Command check_command() {
  const auto options = std::make_shared<CheckOptions>();
  Command command{"check", "Check and price saved plans, or another tool's final rows"};
  options->inputs.add_flags(command.flags);
  options->inputs.add_safeguard_flags(command.flags);
  options->inputs.add_causal_flags(command.flags);
  command.flags.push_back({"--plans FILE", &options->plans, "Plans as --format jsonl prints them"});
  command.flags.push_back({"--rows FILE", &options->rows, "CSV of the people as they end up"});
  command.flags.push_back({.name = "--by COLUMN",
                           .target = &options->by,
                           .help = "Count the plans that are no longer valid by group, as for audit",
                           .several = true});
  options->printing.add_flags(command.flags);
  command.run = [options] {
    options->inputs.rereads_people = !options->by.empty();
    return check_all(*options);
  };
  return command;
}

}  // namespace cli
