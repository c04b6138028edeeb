#include "cli/command_words.hpp"

#include "host/process.hpp"
#include "job/image.hpp"
#include "launch/cache.hpp"
#include "profile/known_profiles.hpp"
#include "shell/diff.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

OwnOptions options_in(const Definition& definition)
{
  OwnOptions options{.flags = {"--help", "-h"}};
  for (const Parameter& parameter : definition.parameters) {
    if (parameter.is_option()) {
      (parameter.takes_value() ? options.valued : options.flags).push_back(parameter.name);
    }
  }
  return options;
}

// The project's directory; empty if there is none.
std::string project_directory(Host& host, const std::string& named)
{
  if (named.empty()) {
    return Project::find_directory(host);
  }
  // `--project` may yet turn out to be an option of the user's command.
  return host.exists(path_join(named, k_project_file)) ? host.real_path(named) : "";
}

// A warm launch has no time to read the project's files, so this answer is kept as a verdict is.
bool is_profile_here(const Host& world, const std::string& project, const std::string& word)
{
  Host host = world.anew();
  const Strings asked{word};
  const LaunchCache cache(host, {"is a profile", project}, asked);
  std::optional<Answer> answer = cache.find();
  if (!answer) {
    answer = {.text = is_known_profile(host, project_directory(host, project), word) ? word : ""};
    cache.keep(*answer, 0);
  }
  return !answer->text.empty();
}

bool names_profile(Host& host, const OwnOptions& options, const OwnWords& reading)
{
  const auto value_of = [&](const std::string& name) {
    const bool is_given = contains(options.valued, name) && reading.given.contains(name);
    return is_given ? reading.given.at(name) : "";
  };
  const std::string project = value_of("--project");
  if (value_of("--root").empty()) {
    return is_profile_name(reading.profile) && is_profile_here(host, project, reading.profile);
  }
  const Image image = Image::at(host, value_of("--root"), undo_changes(host.environment()));
  Host inside(image.files, image.environment.entries());
  return is_known_profile(inside, project_directory(inside, project), reading.profile);
}

// A subcommand that does not start the command would pass over a --for or a --dry-run in silence.
void refuse_options_after_command(const Subcommand& command, const OwnOptions& options,
                                  const OwnWords& own)
{
  Strings misplaced;
  Strings rest;
  for (auto word = own.command.begin(); word != own.command.end(); ++word) {
    const std::string name(before(*word, "="));
    const bool is_own = name.starts_with("--") && name != "--help"
                        && (contains(options.flags, name) || contains(options.valued, name));
    (is_own ? misplaced : rest).push_back(*word);
    if (contains(options.valued, *word) && word + 1 != own.command.end()) {
      misplaced.push_back(*++word);
    }
  }
  if (misplaced.empty()) {
    return;
  }
  const auto line = [&](const Strings& moved, const Strings& last) {
    Strings words{"cuenv", std::string(command.name)};
    append(words, own.words);
    append(words, moved);
    words.emplace_back("--");
    append(words, last);
    return shell_words(words);
  };
  throw bad_input(
      sformat("{} follows the command {}, so it may be either cuenv's option or that command's",
              misplaced[0], own.command[0]),
      sformat("if it is cuenv's, run `{}`; otherwise `{}`", line(misplaced, rest),
              line({}, own.command)));
}

bool is_program(Host& host, const std::string& word)
{
  return has(word, "/") || !find_program(host, word, host.environment()).empty();
}

} // namespace

OwnWords separate_command(Host& host, const Subcommand& command, const Definition& definition,
                          const Strings& arguments)
{
  if (command.tail == Tail::none) {
    return {.words = arguments};
  }
  const OwnOptions options = options_in(definition);
  const OwnWords own = split_own_words(arguments, options, [&](const OwnWords& reading) {
    if (names_profile(host, options, reading)) {
      return true;
    }
    // A word that only cuenv's options follow, and that is no program either, is a mistyped
    // profile.
    return command.tail == Tail::optional && reading.command.empty() && !reading.has_unknown_option
           && reading.words.back() != reading.profile && !is_program(host, reading.profile);
  });
  if (command.tail == Tail::optional && !own.has_dashes) {
    refuse_options_after_command(command, options, own);
  }
  return own;
}

Error with_hint_on_first_word(Host& host, const Subcommand& command, const Options& options,
                              const Error& error)
{
  const bool may_be_profile = options.is_command_first() && !is_program(host, options.command[0]);
  const bool may_be_command =
      options.has_dashes && !options.profile.empty() && is_program(host, options.profile);
  if ((!may_be_profile && !may_be_command) || !options.root.empty() || options.ambient) {
    return error;
  }
  const KnownProfiles known(host, Project::at(host, project_directory(host, options.project)));
  if (may_be_command) {
    return known.has(options.profile)
               ? error
               : bad_input(error.what(),
                           sformat("a word before `--` is a profile; if it is the command, write "
                                   "`cuenv {} -- {} -- {}`. Otherwise, {}",
                                   command.name, shell_word(options.profile),
                                   shell_words(options.command), error.fix()));
  }
  const std::string& word = options.command[0];
  const std::string guess = did_you_mean(word, known.names());
  // In a project without a default, the lack of a profile is met before that of the command.
  const bool is_unfound =
      error.kind() == Error::Kind::not_found || (known.default_name().empty() && !guess.empty());
  if (!is_unfound || host.is_file(word)) {
    return error;
  }
  return {
      Error::Kind::not_found, sformat("{}: command not found, and no profile has that name", word),
      guess.empty() ? error.fix() : guess + "the profiles are: " + summarize(known.names(), 24)};
}

} // namespace cuenv
