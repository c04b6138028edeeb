#include "install/project_requirements.hpp"

#include "util/error.hpp"
#include "util/value.hpp"

namespace cuenv {
namespace {

constexpr size_t k_largest_requirements = 1 << 20;

Strings lines_of_requirements(std::string text)
{
  // PowerShell saves `pip freeze` as UTF-16, in which every other byte of such text is 0.
  std::erase(text, '\0');
  const std::string_view plain = trim(text, "\xef\xbb\xbf\xff\xfe");
  return mapped(words(plain, "\r\n"), [](const std::string& line) {
    return std::string(trim(before(before(line, "#"), " --hash"), " \t\\"));
  });
}

Strings dependencies_in_manifest(Host& host, const std::string& path)
{
  try {
    return parse_toml(read_toml_text(host, path), path)["project"]["dependencies"].texts();
  } catch (const Error&) {
    return {}; // the project's own tool will say what is wrong with it
  }
}

} // namespace

std::vector<Requirement> project_requirements(Host& host, const std::string& directory)
{
  Strings texts = lines_of_requirements(
      host.read_file(directory + "/requirements.txt", k_largest_requirements).value_or(""));
  append(texts, dependencies_in_manifest(host, directory + "/pyproject.toml"));
  std::vector<Requirement> requirements;
  for (const std::string& text : texts) {
    if (const std::optional<Requirement> each = Requirement::parse(text);
        each && !has(text, ";") && !has(text, "@") && is_plain_requirement(each->text())) {
      requirements.push_back(*each);
    }
  }
  return requirements;
}

} // namespace cuenv
