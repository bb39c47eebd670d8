#pragma once

#include <cmath>
#include <cstdio>
#include <vector>

#include "recourse/manifold/autoencoder.hpp"
#include "recourse/manifold/plausibility.hpp"
#include "recourse/method/revise.hpp"
#include "recourse/model/linear.hpp"
#include "report.hpp"

namespace study {

/// Made-up people whose savings go with their income. The cheapest plan raises the savings alone.
inline int tiny() {
  detail::Random random{1};
  People people;
  for (int i = 0; i < 2000; ++i) {
    const double income = 3000 + 600 * random.normal();
    people.push_back({std::round(income), std::round(2 * income + 150 * random.normal())});
  }
  Rules rules;
  rules.defaults = {.type = Type::integer, .unit_cost = 0.001};
  const Problem problem{LinearModel{{"income", "savings"}, {0.0008, 0.001}, -9}, rules};
  const std::vector<double> person{2400, 4900};

  const auto [columns, rows] = manifold_table(problem, people);
  const Autoencoder manifold = Autoencoder::train_vae(columns, rows, {.hidden = {32}});
  const Revise revise{problem, manifold, {.realism = 0.2}};
  const Result result = revise(person);
  const Plausibility plausibility{problem, manifold};

  for (const Result& each : {exact_answer(problem)(person), result}) {
    if (!each.plan) return 1;
    std::printf("%s: cost %.2f, plausibility %.1f\n", std::string{to_string(each.status)}.c_str(),
                each.plan->cost, plausibility(person, *each.plan));
    for (const Change& change : each.plan->changes) {
      std::printf("  %s from %g to %g\n", problem.schema()[change.feature].name.c_str(), change.from,
                  change.to);
    }
  }
  return 0;
}

}  // namespace study
