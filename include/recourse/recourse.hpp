#pragma once

// All that needs only Eigen and the standard library. The back ends (ilp/glpk.hpp, ilp/highs.hpp) and the
// file readers (io/) are included by choice.

#include "recourse/audit/audit.hpp"
#include "recourse/audit/compare.hpp"
#include "recourse/audit/confounding.hpp"
#include "recourse/audit/reasons.hpp"
#include "recourse/core/batch.hpp"
#include "recourse/core/check.hpp"
#include "recourse/ilp/lp_format.hpp"
#include "recourse/learned/evaluate.hpp"
#include "recourse/learned/learn.hpp"
#include "recourse/manifold/autoencoder.hpp"
#include "recourse/manifold/plausibility.hpp"
#include "recourse/method/causal.hpp"
#include "recourse/method/exact.hpp"
#include "recourse/method/revise.hpp"
#include "recourse/method/search.hpp"
#include "recourse/model/all_of.hpp"
#include "recourse/model/dense.hpp"
#include "recourse/model/fit_logistic.hpp"
#include "recourse/model/linear.hpp"
#include "recourse/model/network.hpp"
#include "recourse/model/scorecard.hpp"
#include "recourse/model/threshold.hpp"
#include "recourse/model/trees.hpp"
