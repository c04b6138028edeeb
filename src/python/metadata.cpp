#include "python/metadata.hpp"

#include "version/requirement.hpp"

namespace cuenv {
namespace {

constexpr size_t k_largest_header = 1 << 17;

} // namespace

Metadata Metadata::parse(std::string_view text)
{
  Metadata metadata;
  for (std::string_view line; !(line = take_line(text)).empty();) {
    const std::string field = lowercase(before(line, ":"));
    if (field == "version") {
      metadata.version = trim(after(line, ":"));
    } else if (field == "requires-dist") {
      const std::string_view requirement = trim(before(after(line, ":"), ";"));
      const std::string name = normalize_package_name(name_in(before(requirement, "(")));
      metadata.dependencies.push_back(
          {name, std::string(requirement), std::string(after(line, ";"))});
    }
  }
  return metadata;
}

const Metadata& Metadata::of(Host& host, const Package& distribution)
{
  const std::string& record = distribution.record;
  const auto [known, is_new] = host.memo<std::map<std::string, Metadata>>().try_emplace(record);
  if (is_new) {
    const bool is_egg = record.ends_with(".egg-info");
    const char* file = is_egg ? "/PKG-INFO" : "/METADATA";
    known->second = parse(
        host.read_file(is_egg && host.is_file(record) ? record : record + file, k_largest_header)
            .value_or(""));
  }
  return known->second;
}

Version Metadata::least_version_of(std::string_view plain_name) const
{
  for (const auto& [name, requirement, marker] : dependencies) {
    for (const char* relation : {"==", ">=", "~="}) {
      if (is_wheel_of(name, plain_name) && has(requirement, relation)) {
        return Version::parse(leading_number(trim(after(requirement, relation))));
      }
    }
  }
  return {};
}

bool is_library_name(std::string_view path)
{
  return trim(path, "0123456789.").ends_with(".so");
}

std::vector<RecordedFile> libraries_in_record(std::string_view record)
{
  std::vector<RecordedFile> files;
  // A record has thousands of lines and few libraries, so look for those and not at each line.
  for (size_t at = 0; (at = search(record, ".so")) != std::string_view::npos;) {
    record.remove_prefix(record.rfind('\n', at) + 1);
    const std::string_view line = take_line(record);
    const std::string_view path =
        line.starts_with('"') ? before(line.substr(1), "\"") : before(line, ",");
    if (is_library_name(path)) {
      files.push_back(
          {std::string(path), parse_integer(line.substr(line.rfind(',') + 1)).value_or(-1)});
    }
  }
  return files;
}

std::optional<std::string> python_value(std::string_view source, std::string_view name)
{
  for (size_t at = 0; (at = source.find(name, at)) != std::string_view::npos; ++at) {
    std::string_view rest = before(source.substr(at + name.size(), 256), "\n");
    const char lead = at == 0 ? '\n' : source[at - 1];
    if ((lead == '\'' || lead == '"') && rest.starts_with(lead)) {
      rest = trim(rest.substr(1));
      const bool is_pair = at >= 2 && source[at - 2] == '(' && rest.starts_with(',');
      if (!is_pair && !rest.starts_with(':')) {
        continue;
      }
      rest.remove_prefix(1);
    } else if (lead == '\n' && trim(rest).find_first_of(":=") == 0 && has(rest, "=")) {
      rest = after(rest, "=");
    } else {
      continue;
    }
    rest = trim(rest);
    if (rest.find_first_of("'\"") == 0) {
      return std::string(before(rest.substr(1), rest.substr(0, 1)));
    }
    return std::string(rest.substr(0, rest.find_first_of(" ,)}#\r")));
  }
  return std::nullopt;
}

Strings string_literals(std::string_view source)
{
  Strings literals;
  while (!source.empty()) {
    std::string_view line = before(take_line(source), "#");
    for (size_t at = 0; (at = line.find_first_of("'\"")) != std::string_view::npos;) {
      const std::string_view quote = line.substr(at, 1);
      line.remove_prefix(at + 1);
      literals.emplace_back(before(line, quote));
      line = after(line, quote);
    }
  }
  return literals;
}

} // namespace cuenv
