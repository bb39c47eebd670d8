// The readers of model files are slow to compile, so only this file includes them.

#include "inputs.hpp"
#include "recourse/io/model_file.hpp"

namespace cli {

using namespace recourse;

io::Model Inputs::read_model(const std::string& path, io::RulesFile& file) const {
  const auto name = [&](std::size_t count) {
    const bool listed = !file.features.empty();
    file.features = detail::name_features(count, file, paths.people);
    if (!listed)
      note(detail::text(path, " names no features: taking the columns of ", paths.people, " in order"));
    return file.features;
  };
  return io::read_model(path, {.features = name, .score = file.rules.target.score.has_value()});
}

}  // namespace cli
