// Reads the command line. CLI11 is slow to compile, so this is its only user.

#include "cli/command_words.hpp"
#include "cli/help.hpp"
#include "host/process.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace cuenv {
namespace {

const Subcommand* find_command(std::string_view name)
{
  return find_by(subcommands(), &Subcommand::name, name);
}

int without_command(Host& host, const Strings& arguments)
{
  const std::string first = arguments.empty() ? "" : arguments[0];
  if (is_one_of(first, {"--version", "-V"})) {
    print("cuenv " CUENV_VERSION "\n");
    return k_exit_ok;
  }
  if (first == "help" && arguments.size() > 1) {
    return dispatch(host, {arguments[1], "--help"});
  }
  if (is_one_of(first, {"--help", "-h", "help"})) {
    print(render_overview(Style(Stream::out)));
    return k_exit_ok;
  }
  if (arguments.empty()) {
    print_message(render_overview(Style(Stream::err)));
    return k_exit_usage;
  }
  Strings names{"help", "--help", "--version"};
  for (const Subcommand& command : subcommands()) {
    names.emplace_back(command.name);
  }
  std::string guess = did_you_mean(first, names);
  if (const auto late = std::ranges::find_if(arguments, find_command);
      guess.empty() && first.starts_with('-') && late != arguments.end()) {
    Strings reordered = arguments;
    const auto moved = reordered.begin() + (late - arguments.begin());
    std::rotate(reordered.begin(), moved, moved + 1);
    guess = sformat("did you mean `cuenv {}`? ", shell_words(reordered));
  }
  if (guess.empty() && !find_program(host, first, host.environment()).empty()) {
    guess = sformat("did you mean `cuenv run {}`? ", shell_words(arguments));
  }
  throw bad_input(sformat("unknown command \"{}\"", first),
                  guess + "`cuenv --help` lists the commands");
}

void add_parameter(CLI::App& app, const Parameter& parameter)
{
  if (bool* const* flag = std::get_if<bool*>(&parameter.target)) {
    app.add_flag(parameter.name, **flag);
  } else if (Strings* const* values = std::get_if<Strings*>(&parameter.target)) {
    app.add_option(parameter.name, **values)->allow_extra_args(parameter.takes_several);
  } else {
    app.add_option(parameter.name, *std::get<std::string*>(parameter.target))
        ->required(parameter.is_required);
  }
}

// There are no short options, so -y is taken for the start of a long one.
std::string guess_option(const std::string& typed, const Strings& names)
{
  const std::string* begun =
      find_where(names, [&](const std::string& name) { return name.starts_with("-" + typed); });
  return did_you_mean(begun ? *begun : typed, names);
}

// Fills the definition's targets. Returns false if the words ask for help.
bool parse(const Definition& definition, const Strings& words, std::string_view command)
{
  // Most launches have no words of their own, and setting up the parser would be a tenth of their
  // time.
  if (words.empty() && !find_by(definition.parameters, &Parameter::is_required, true)) {
    return true;
  }
  const std::string where_to_look = sformat("`cuenv {} --help` lists the options", command);
  CLI::App app;
  app.allow_extras();
  Strings option_names{"--help"};
  for (const Parameter& parameter : definition.parameters) {
    add_parameter(app, parameter);
    if (parameter.is_option()) {
      option_names.push_back(parameter.name);
    }
  }
  try {
    app.parse(Strings(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ParseError& error) {
    throw bad_input(error.what(), where_to_look);
  }
  for (const std::string& word : app.remaining()) {
    if (!word.starts_with('-')) {
      throw bad_input(sformat("\"{}\" is one word too many", word), where_to_look);
    }
    if (word != "--") {
      const std::string name(before(word, "="));
      throw bad_input(sformat("unknown option \"{}\"", name),
                      guess_option(name, option_names) + where_to_look);
    }
  }
  for (const Parameter& parameter : definition.parameters) {
    if (parameter.choices.empty() || app.count(parameter.name) == 0) {
      continue;
    }
    if (const std::string& given = *std::get<std::string*>(parameter.target);
        !contains(parameter.choices, given)) {
      throw bad_input(sformat("{}: \"{}\" is not one of: {}", parameter.name, given,
                              join(parameter.choices, ", ")),
                      did_you_mean(given, parameter.choices) + where_to_look);
    }
  }
  return true;
}

} // namespace

int dispatch(Host& host, const Strings& arguments)
{
  const Subcommand* command = arguments.empty() ? nullptr : find_command(arguments[0]);
  if (!command) {
    return without_command(host, arguments);
  }
  // Only the command that was named is defined, which keeps a launch fast.
  Options options;
  Definition definition;
  command->define(definition, options);
  const OwnWords own =
      separate_command(host, *command, definition, {arguments.begin() + 1, arguments.end()});
  if (!parse(definition, own.words, command->name)) {
    print(render_help(*command, definition, Style(Stream::out)));
    return k_exit_ok;
  }
  options.command = own.command;
  options.has_dashes = own.has_dashes;
  if (command->tail == Tail::required && options.command.empty()) {
    throw bad_input("there is no command to run",
                    sformat("name one, as in `cuenv {} python train.py`", command->name));
  }
  try {
    return command->run(host, options);
  } catch (const Error& error) {
    throw with_hint_on_first_word(host, *command, options, error);
  }
}

} // namespace cuenv
