#include "job/own_words.hpp"

#include "profile/known_profiles.hpp"

namespace cuenv {
namespace {

using Word = Strings::const_iterator;

// Takes the options from `next` on. Returns whether all of them are cuenv's.
bool take_own_options(const OwnOptions& options, Word& next, Word end, OwnWords& own)
{
  bool are_known = true;
  while (next != end && next->size() > 1 && next->starts_with('-') && *next != "--") {
    const std::string& word = own.words.emplace_back(*next++);
    const std::string name(before(word, "="));
    own.given[name] = after(word, "=");
    are_known = are_known && (contains(options.flags, name) || contains(options.valued, name));
    if (contains(options.valued, word) && next != end && *next != "--") {
      own.given[name] = own.words.emplace_back(*next++);
    }
  }
  return are_known;
}

OwnWords with_command(OwnWords own, Word next, Word end)
{
  own.has_dashes = next != end && *next == "--";
  own.command.assign(own.has_dashes ? next + 1 : next, end);
  return own;
}

} // namespace

OwnWords split_own_words(const Strings& arguments, const OwnOptions& options,
                         const std::function<bool(const OwnWords&)>& names_profile)
{
  const auto end = arguments.end();
  auto first = arguments.begin();
  OwnWords leading;
  take_own_options(options, first, end, leading);
  if (first == end || *first == "--") {
    return with_command(leading, first, end);
  }
  OwnWords named = leading;
  named.profile = named.words.emplace_back(*first);
  auto next = first + 1;
  named.has_unknown_option = !take_own_options(options, next, end, named);
  named = with_command(named, next, end);
  // An empty word, as an unset variable gives, stands for the default profile.
  return (!named.has_unknown_option && named.has_dashes) || named.profile.empty()
                 || names_profile(named)
             ? named
             : with_command(leading, first, end);
}

bool is_known_profile(Host& host, const std::string& directory, const std::string& name)
{
  return is_profile_name(name) && KnownProfiles(host, Project::at(host, directory)).has(name);
}

} // namespace cuenv
