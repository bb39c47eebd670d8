#pragma once

// recourse.hpp, and all that stands on Eigen: fitting, networks, plans learned from history, and REVISE.

#include "recourse/audit/confounding.hpp"
#include "recourse/learned/evaluate.hpp"
#include "recourse/learned/learn.hpp"
#include "recourse/learned/verifier.hpp"
#include "recourse/manifold/autoencoder.hpp"
#include "recourse/manifold/plausibility.hpp"
#include "recourse/method/causal.hpp"
#include "recourse/method/revise.hpp"
#include "recourse/model/fit_logistic.hpp"
#include "recourse/model/network.hpp"
#include "recourse/nn/rows.hpp"
#include "recourse/nn/train.hpp"
#include "recourse/recourse.hpp"
