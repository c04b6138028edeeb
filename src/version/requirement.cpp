#include "version/requirement.hpp"

#include <tuple>

namespace cuenv {
namespace {

void skip_separator(std::string_view& text)
{
  text.remove_prefix(text.find_first_of("-_.") == 0 ? 1 : 0);
}

std::optional<int64_t> take_number(std::string_view& text)
{
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::optional<int64_t> number = parse_integer(digits);
  text.remove_prefix(number ? digits.size() : 0);
  return number;
}

// Takes a segment such as ".post1" or "rc" from the front of `text`, and returns its number.
std::optional<int64_t> take_segment(std::string_view& text,
                                    std::initializer_list<std::string_view> spellings)
{
  std::string_view rest = text;
  skip_separator(rest);
  for (const std::string_view spelling : spellings) {
    if (rest.starts_with(spelling)) {
      text = rest = rest.substr(spelling.size());
      skip_separator(rest);
      const std::optional<int64_t> number = take_number(rest);
      text = number ? rest : text;
      return number.value_or(0);
    }
  }
  return std::nullopt;
}

bool has_prefix(const PackageVersion& version, int64_t epoch, const Version& prefix)
{
  return version.epoch == epoch && version.release.first(prefix.size()) == prefix;
}

} // namespace

std::optional<PackageVersion> PackageVersion::parse(std::string_view text)
{
  const std::string lower = lowercase(trim(text));
  PackageVersion version;
  version.local = join(words(after(lower, "+"), "-_."), ".");
  std::string_view rest = before(lower, "+");
  rest.remove_prefix(rest.starts_with('v') ? 1 : 0);
  if (has(rest, "!")) {
    version.epoch = parse_integer(before(rest, "!")).value_or(-1);
    rest = after(rest, "!");
  }
  version.release = Version::parse(leading_number(rest));
  rest.remove_prefix(leading_number(rest).size());

  std::optional<int64_t> number;
  if ((number = take_segment(rest, {"alpha", "a"}))) {
    version.phase = -3;
  } else if ((number = take_segment(rest, {"beta", "b"}))) {
    version.phase = -2;
  } else if ((number = take_segment(rest, {"rc", "c", "preview", "pre"}))) {
    version.phase = -1;
  }
  version.phase_number = number.value_or(0);
  version.post = take_segment(rest, {"post", "rev", "r"});
  if (!version.post && rest.starts_with('-') && !leading_number(rest.substr(1)).empty()) {
    rest.remove_prefix(1);
    version.post = take_number(rest);
  }
  version.dev = take_segment(rest, {"dev"});
  if (!version.release || !rest.empty() || version.epoch < 0
      || (has(lower, "+") && !is_word(version.local, "."))) {
    return std::nullopt;
  }
  return version;
}

int PackageVersion::compare(const PackageVersion& other) const
{
  if (epoch != other.epoch) {
    return epoch < other.epoch ? -1 : 1;
  }
  if (const int order = release.compare(other.release); order != 0) {
    return order;
  }
  const auto key = [](const PackageVersion& version) {
    const bool is_bare_dev = version.phase == 0 && !version.post && version.dev;
    return std::tuple(is_bare_dev ? -4 : version.phase, version.phase_number,
                      version.post.value_or(-1), version.dev.value_or(INT64_MAX));
  };
  return key(*this) < key(other) ? -1 : static_cast<int>(key(other) < key(*this));
}

bool Requirement::Clause::admits(const PackageVersion& version) const
{
  const int order = version.compare(bound);
  if (relation == "==" || relation == "!=") {
    const bool is_equal = is_prefix
                              ? has_prefix(version, bound.epoch, bound.release)
                              : order == 0 && (bound.local.empty() || bound.local == version.local);
    return is_equal == (relation == "==");
  }
  if (relation == "~=") {
    return order >= 0
           && has_prefix(version, bound.epoch, bound.release.first(bound.release.size() - 1));
  }
  const bool is_same_release = version.epoch == bound.epoch && version.release == bound.release;
  if (relation == "<") {
    return order < 0
           && !(is_same_release && version.is_prerelease() && !bound.is_prerelease()
                && !bound.post);
  }
  if (relation == ">") {
    return order > 0
           && !(is_same_release && version.post && !bound.post && !bound.dev
                && version.phase == bound.phase && version.phase_number == bound.phase_number);
  }
  return relation == "<=" ? order <= 0 : order >= 0;
}

std::optional<Requirement> Requirement::parse(std::string_view text)
{
  Requirement requirement;
  text = trim(text);
  const std::string_view name = text.substr(0, text.find_first_of("<>=!~ \t[("));
  if (!is_word(name, "-_.") || !is_word(name.substr(0, 1), "")) {
    return std::nullopt;
  }
  requirement.m_name = normalize_package_name(name);
  text = trim(text.substr(name.size()));
  if (text.starts_with('[') && has(text, "]")) {
    text = after(text, "]");
  }
  Strings written;
  for (const std::string& part : split(trim(text, " \t()"), ",")) {
    const std::string_view clause_text = trim(part);
    Clause clause{std::string(clause_text.substr(0, clause_text.find_first_not_of("<>=!~")))};
    clause.written = trim(clause_text.substr(clause.relation.size()));
    clause.is_prefix = clause.written.ends_with(".*");
    const auto bound =
        PackageVersion::parse(std::string_view(clause.written)
                                  .substr(0, clause.written.size() - (clause.is_prefix ? 2 : 0)));
    const bool is_match = is_one_of(clause.relation, {"==", "!="});
    const bool is_order = is_one_of(clause.relation, {"<", "<=", ">", ">="})
                          || (clause.relation == "~=" && bound && bound->release.size() > 1);
    if (clause.relation != "===" && !(bound && (is_match || (is_order && !clause.is_prefix)))) {
      return std::nullopt;
    }
    clause.bound = bound.value_or(PackageVersion());
    written.push_back(clause.relation + clause.written);
    requirement.m_clauses.push_back(std::move(clause));
  }
  requirement.m_text = std::string(name) + join(written, ",");
  return requirement;
}

std::optional<bool> Requirement::admits(std::string_view installed) const
{
  const std::optional<PackageVersion> version = PackageVersion::parse(installed);
  for (const Clause& clause : m_clauses) {
    if (clause.relation == "===") {
      if (lowercase(installed) != lowercase(clause.written)) {
        return false;
      }
    } else if (!version) {
      return std::nullopt;
    } else if (!clause.admits(*version)) {
      return false;
    }
  }
  return true;
}

std::string Requirement::limits() const
{
  return m_text.substr(std::min(m_text.find_first_of("<>=!~"), m_text.size()));
}

Strings Requirement::bounds() const
{
  return mapped(m_clauses,
                [](const Clause& clause) { return std::string(before(clause.written, ".*")); });
}

bool Requirement::is_exact() const
{
  return std::ranges::any_of(m_clauses, [](const Clause& clause) {
    return clause.relation.starts_with("==")
           && (!clause.is_prefix || clause.bound.release.size() > 2);
  });
}

std::string normalize_package_name(std::string_view name)
{
  return join(words(lowercase(name), "-_."), "-");
}

bool is_plain_requirement(std::string_view text)
{
  const auto ends_it = [lower = lowercase(text)](const char* ending) {
    return std::string_view(lower).substr(0, lower.find('[')).ends_with(ending);
  };
  constexpr const char* k_archives[] = {".whl", ".zip", ".tar", ".gz",  ".tgz",   ".bz2", ".tbz",
                                        ".xz",  ".txz", ".lz",  ".tlz", ".conda", ".zst", ".lzma"};
  return is_word(text.substr(0, 1), "") && is_word(text, "-_.+!*<>=~,[]")
         && std::ranges::none_of(k_archives, ends_it);
}

std::string name_in(std::string_view requirement)
{
  return std::string(requirement.substr(0, requirement.find_first_of("<>=!~[ ")));
}

} // namespace cuenv
