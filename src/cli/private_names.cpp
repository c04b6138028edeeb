#include "cli/private_names.hpp"

#include "host/directories.hpp"

#include <unistd.h>

#include <cctype>

namespace cuenv {
namespace {

constexpr std::string_view k_ends_of_name = "/:; \n'\"`,)";

// These identify nobody, and a report uses them as words. Many a Jetson's user is "nvidia".
bool is_common_name(std::string_view name)
{
  return name.size() < 2
         || is_one_of(name,
                      {"root", "user", "admin", "home", "ubuntu", "debian", "localhost", "local",
                       "node", "gpu", "cuda", "nvidia", "python", "torch", "conda", "tmp"});
}

// A static program cannot ask a directory service, but then the variables have the name.
std::string name_in_password_file(Host& host)
{
  for (const std::string& line : split(host.read_file("/etc/passwd").value_or(""), "\n")) {
    const Strings fields = split(line, ":");
    if (fields.size() > 2 && fields[2] == std::to_string(geteuid())) {
      return fields[0];
    }
  }
  return {};
}

// Whether two neighbouring characters belong to one word. A digit after a name starts another, as
// in /scratch/ada2.
bool are_joined(char left, char right)
{
  const auto first = static_cast<unsigned char>(left);
  const auto second = static_cast<unsigned char>(right);
  return (isalpha(first) != 0 && isalpha(second) != 0)
         || (isdigit(first) != 0 && isdigit(second) != 0);
}

bool has_word_at(std::string_view text, size_t at, std::string_view word)
{
  const size_t end = at + word.size();
  return text.substr(at).starts_with(word) && (at == 0 || !are_joined(text[at - 1], text[at]))
         && (end == text.size() || !are_joined(text[end - 1], text[end]));
}

// Puts `stand_in` for what lies between each `lead` and the next of `ends`.
std::string hide_after(std::string_view text, std::string_view lead, std::string_view ends,
                       std::string_view stand_in)
{
  std::string hidden;
  while (has(text, lead)) {
    hidden.append(before(text, lead)).append(lead);
    text = after(text, lead);
    const size_t length = std::min(text.find_first_of(ends), text.size());
    hidden += length == 0 ? "" : stand_in;
    text.remove_prefix(length);
  }
  return hidden.append(text);
}

std::string with_tilde(std::string_view text, const std::string& home)
{
  std::string shorter;
  while (has(text, home)) {
    shorter += before(text, home);
    text = after(text, home);
    const bool starts_path =
        shorter.empty() || has(" \n=:'\"`(", shorter.substr(shorter.size() - 1));
    const bool is_whole = text.empty() || has(k_ends_of_name, text.substr(0, 1));
    shorter += starts_path && is_whole ? "~" : home;
  }
  return shorter.append(text);
}

} // namespace

PrivateNames::PrivateNames(Host& host)
{
  const Environment environment = host.environment();
  const std::string home = home_directory(host);
  if (home.size() > 1) {
    m_homes = {tidy_path(home), host.real_path(home)};
  }
  const auto add = [this](std::string_view name, const char* stand_in) {
    if (!is_common_name(lowercase(name))) {
      m_names.emplace_back(lowercase(name), stand_in);
    }
  };
  for (const std::string& user :
       {environment.text("USER"), environment.text("LOGNAME"), environment.text("SUDO_USER"),
        name_in_password_file(host), base_name(tidy_path(home))}) {
    add(user, "<user>");
    add(before(user, "@"), "<user>"); // ada@lab.example, as Active Directory has it
  }
  for (const std::string& machine :
       {host_name(), environment.text("HOSTNAME"), environment.text("SLURMD_NODENAME"),
        environment.text("SLURM_SUBMIT_HOST")}) {
    add(machine, "<host>");
    add(before(machine, "."), "<host>");
  }
  std::ranges::sort(m_names, std::greater(), [](const auto& each) { return each.first.size(); });
}

std::string PrivateNames::taken_out_of(std::string_view text) const
{
  std::string rest(text);
  for (const std::string& home : m_homes) {
    rest = with_tilde(rest, home);
  }
  const std::string lower = lowercase(rest);
  std::string hidden;
  for (size_t at = 0; at < rest.size();) {
    const auto* found =
        find_where(m_names, [&](const auto& each) { return has_word_at(lower, at, each.first); });
    hidden += found ? found->second : rest.substr(at, 1);
    at += found ? found->first.size() : 1;
  }
  for (const char* homes : {"/home/", "/Users/", "/users/"}) {
    hidden = hide_after(hidden, homes, k_ends_of_name, "<user>");
  }
  return hide_after(hidden, "://", "/ \n'\"`", "<host>");
}

} // namespace cuenv
