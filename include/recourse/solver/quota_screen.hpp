#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "recourse/solver/count_program.hpp"
#include "recourse/solver/relaxation.hpp"

namespace recourse::detail {

/// Narrows a box by what a limit on actions implies, with no LP. Where only k more members of a quota may be
/// used, a row must be met by their k largest terms, and a member is of use only if it would do together with
/// the k - 1 largest. The LP knows the first of these at most.
class QuotaScreen {
 public:
  /// Picks the quotas that hold most of the columns, and the rows that doing nothing breaks.
  void start(const CountProgram& program) {
    program_ = &program;
    quotas_.clear();
    rows_.clear();
    for (std::size_t q = 0; q < program.quotas.size(); ++q) {
      const std::size_t size = program.quota_runs[q].end - program.quota_runs[q].first;
      if (size > program.quotas[q] && 2 * size > program.columns.size()) quotas_.push_back(q);
    }
    for (std::size_t r = 0; !quotas_.empty() && r < program.rows.size(); ++r) {
      if (!program.rows[r].unless && !program.rows[r].range.contains(0)) rows_.push_back(r);
    }
  }

  /// `used` counts each quota's columns that are surely in use. False if the box is empty.
  bool narrow(Relaxation& lp, const Sheet& sheet, std::span<const std::size_t> used) {
    for (const std::size_t q : quotas_) {
      const std::size_t left = program_->quotas[q] - used[q];
      for (const std::size_t r : rows_) {
        if (left > 0 && !screen(lp, sheet, program_->rows[r], program_->quota_runs[q], left)) return false;
      }
    }
    return true;
  }

 private:
  bool screen(Relaxation& lp, const Sheet& sheet, const CountProgram::Row& row, CountProgram::Run members,
              std::size_t left) {
    const double sign = row.range.min > 0 ? 1 : -1;
    const double need = row.range.min > 0 ? row.range.min : -row.range.max;
    const double* const low = lp.low();
    const double* const high = lp.high();
    const std::size_t n = lp.n();
    gains_.resize(n);
    largest_.assign(left, 0);  // A heap, with the least on top.
    double reach = 0;
    double size = need;
    for (std::size_t j = 0; j < n; ++j) {
      const std::uint32_t id = sheet.ids[j];
      const double weight = sign * row.weights[id];
      if (low[j] != 0 || id < members.first || id >= members.end) {
        const double most = weight == 0 ? 0 : weight * (weight > 0 ? high[j] : low[j]);
        reach += most;
        size += std::abs(most);
        gains_[j] = infinity;
        continue;
      }
      gains_[j] = weight * high[j];
      if (!(gains_[j] > largest_.front())) continue;
      std::ranges::pop_heap(largest_, std::greater{});
      largest_.back() = gains_[j];
      std::ranges::push_heap(largest_, std::greater{});
    }
    for (const double gain : largest_) reach += gain * (1 + 1e-9);
    const double spare = reach - need + 1e-9 * size;
    if (spare < 0) return false;
    const double enough = largest_.front() - spare;
    for (std::size_t j = 0; enough > 0 && j < n; ++j) {
      if (gains_[j] < enough && high[j] != 0) lp.narrow(j, 0, 0);
    }
    return true;
  }

  const CountProgram* program_ = nullptr;
  std::vector<std::size_t> quotas_;
  std::vector<std::size_t> rows_;
  std::vector<double> gains_;  ///< By column; infinite for one that is not an undecided member.
  std::vector<double> largest_;
};

}  // namespace recourse::detail
