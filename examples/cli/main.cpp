#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>
#include <new>

#include "command.hpp"

namespace cli {

Command explain_command();
Command score_command();
Command init_command();
Command check_command();
Command manifold_command();
Command plausibility_command();
Command cevae_command();
Command effects_command();
Command learn_command();
Command suggest_command();
Command audit_command();

namespace {

std::vector<Command> commands() {
  std::vector<Command> all;
  all.push_back(explain_command());
  all.push_back(score_command());
  all.push_back(init_command());
  all.push_back(check_command());
  all.push_back(manifold_command());
  all.push_back(plausibility_command());
  all.push_back(cevae_command());
  all.push_back(effects_command());
  all.push_back(learn_command());
  all.push_back(suggest_command());
  all.push_back(audit_command());
  return all;
}

CLI::Option* add(CLI::App& app, const std::string& name, bool* target) { return app.add_flag(name, *target); }

CLI::Option* add(CLI::App& app, const std::string& name, std::string* target) {
  return app.add_option(name, *target)->default_str(*target);
}

CLI::Option* add(CLI::App& app, const std::string& name, std::vector<std::string>* target) {
  return app.add_option(name, *target)->expected(1)->allow_extra_args(false)->take_all();
}

template <class Number>
CLI::Option* add(CLI::App& app, const std::string& name, std::optional<Number>* target) {
  return app.add_option_function<std::string>(name, [=](const std::string& words) {
    const std::optional<Number> number = to_number<Number>(words);
    if (!number || words.starts_with('-')) {
      const std::string kind = std::is_integral_v<Number> ? "a whole number" : "a number";
      throw WrongCall{name + " takes " + kind + " that is not negative, not '" + words + "'"};
    }
    *target = number;
  });
}

void add(CLI::App& app, const Flag& flag) {
  const std::size_t space = flag.name.find(' ');
  CLI::Option* option =
      std::visit([&](auto* target) { return add(app, flag.name.substr(0, space), target); }, flag.target);
  option->description(flag.help)->required(flag.required);
  option->type_name(space == std::string::npos ? "" : flag.name.substr(space + 1));
  if (!flag.choices.empty()) option->check(CLI::IsMember(flag.choices));
  if (flag.several) option->expected(1, -1)->allow_extra_args();
}

int run(int argc, char** argv) {
  CLI::App app{"Finds the cheapest things that a refused person can do to be approved.", "recourse"};
  app.set_version_flag("--version", "recourse " RECOURSE_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(36);
  const std::vector<Command> all = commands();
  for (const Command& command : all) {
    CLI::App* sub = app.add_subcommand(command.name, command.help);
    for (const Flag& flag : command.flags) add(*sub, flag);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    throw WrongCall{std::string{error.what()} + " (see --help)"};
  }
  for (const Command& command : all) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  std::fputs(app.help().c_str(), stderr);
  return 2;
}

}  // namespace
}  // namespace cli

int main(int argc, char** argv) {
  try {
    return cli::run(argc, argv);
  } catch (const cli::WrongCall& error) {
    cli::note(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    cli::note("out of memory");
  } catch (const std::exception& error) {
    cli::note(error.what());
  }
  return 1;
}
