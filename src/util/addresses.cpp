#include "util/addresses.hpp"

#include "util/format.hpp"
#include "util/text.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_hidden = "***";

bool is_common_word(std::string_view word)
{
  const std::string_view number = word.starts_with("cu") ? word.substr(2) : word;
  constexpr std::string_view k_words =
      " all anaconda api artifactory cache cloud conda cpu forge git group index internal linux "
      "local main mirror mirrors nexus nightly noarch packages pip pkgs proxy public pypi python "
      "pytorch release remote repository root simple torch virtual web wheels whl ";
  return (number.size() <= 3 && parse_integer(number)) || has(k_words, sformat(" {} ", word));
}

bool is_package_file(std::string_view name)
{
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{".whl", ".whl.metadata", ".tar.gz", ".conda"},
      [&](std::string_view ending) { return name.ends_with(ending); });
}

std::string shown_path(std::string_view path)
{
  Strings parts = split(path, "/");
  for (std::string& part : parts) {
    if (!is_package_file(part) && !std::ranges::all_of(words(part, "-_+"), is_common_word)) {
      part = k_hidden;
    }
  }
  return join(parts, "/");
}

// `address` is what follows "://".
std::string shown_address(std::string_view address)
{
  std::string shown;
  // A password may have a slash in it, and a port is a number.
  const std::string_view first_part = before(address, "/");
  if (has(first_part, "@") || (has(first_part, ":") && !parse_integer(after(first_part, ":")))) {
    if (!has(address, "@")) {
      return std::string(k_hidden); // it has been cut short
    }
    shown.append(k_hidden).append("@");
    address.remove_prefix(address.rfind('@') + 1);
  }
  const std::string_view place = before(address, "?");
  const std::string_view server = before(place, "/");
  // Without a server it is a file's path. The other two take no token in theirs.
  const bool is_plain = is_one_of(server, {"", "docs.nvidia.com", "github.com"});
  shown +=
      is_plain ? std::string(place) : std::string(server) + shown_path(place.substr(server.size()));
  return has(address, "?") ? shown.append("?").append(k_hidden) : shown;
}

// Passes the word that follows each `lead` through `change`.
std::string with_words_after(std::string_view lead, std::string_view text,
                             std::string (*change)(std::string_view))
{
  std::string result;
  for (size_t at = 0; (at = search(text, lead)) != std::string_view::npos;) {
    result += text.substr(0, at + lead.size());
    text.remove_prefix(at + lead.size());
    std::string_view word = text.substr(0, text.find_first_of(" \t\r\n\"`\\"));
    word = word.substr(0, word.find_last_not_of("'),.:;>]") + 1);
    result += change(word);
    text.remove_prefix(word.size());
  }
  return result.append(text);
}

} // namespace

std::string without_secrets(std::string_view text)
{
  std::string shown = with_words_after("://", text, shown_address);
  // Where a request fails, pip and conda name its path without the server.
  for (const std::string_view lead : {"with url: /", ")': /"}) {
    shown = with_words_after(lead, shown, shown_path);
  }
  return shown;
}

bool may_hold_secret(std::string_view address)
{
  const bool has_user_without_scheme =
      !address.starts_with('/') && !has(address, "://") && has(address, "@");
  return has_user_without_scheme || without_secrets(address) != address;
}

} // namespace cuenv
