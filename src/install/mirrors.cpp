#include "install/mirrors.hpp"

#include "host/directories.hpp"

namespace cuenv {
namespace {

using Settings = std::map<std::string, std::string>;

constexpr size_t k_largest_settings = 1 << 16;

// A later one overrides an earlier one.
Strings pip_files(Host& host, const Environment& environment, const std::string& prefix)
{
  const std::string named = environment.text("PIP_CONFIG_FILE");
  if (named == "/dev/null") {
    return {};
  }
  Strings files;
  const std::string sites = environment.text("XDG_CONFIG_DIRS");
  for (const std::string& directory : words(sites.empty() ? "/etc/xdg" : sites, ":")) {
    files.push_back(directory + "/pip/pip.conf");
  }
  files.emplace_back("/etc/pip.conf");
  const bool has_named = !named.empty() && host.exists(named);
  if (!has_named) {
    append(files, {home_directory(host) + "/.pip/pip.conf", config_home(host) + "/pip/pip.conf"});
  }
  if (!prefix.empty()) {
    files.push_back(prefix + "/pip.conf");
  }
  if (has_named) {
    files.push_back(named);
  }
  return files;
}

// pip passes over a folder that is not there, and uv stops at it.
Strings usable_links(Host& host, const std::string& setting)
{
  Strings links;
  for (const std::string& link : words(setting)) {
    const std::string place = link.starts_with("~/") ? home_directory(host) + link.substr(1) : link;
    if (has(place, "://") || host.exists(place)) {
      links.push_back(has(place, "://") ? place : host.absolute_path(place));
    }
  }
  return links;
}

} // namespace

void read_pip_conf(std::string_view text, Settings& settings)
{
  std::string section;
  std::string* value = nullptr; // which an indented line continues
  for (const std::string& line : words(text, "\r\n")) {
    const std::string_view content = trim(line);
    if (content.empty() || content[0] == '#' || content[0] == ';') {
      continue;
    }
    const size_t mark = content.find_first_of("=:");
    if (value && (line[0] == ' ' || line[0] == '\t')) {
      *value += " " + std::string(content);
    } else if (content[0] == '[') {
      section = trim(content, "[]");
      value = nullptr;
    } else if (mark != std::string_view::npos) {
      const std::string key =
          replace_all(lowercase(trim(content.substr(0, mark), " \t-")), "_", "-");
      value = &(settings[section + "." + key] = trim(content.substr(mark + 1)));
    }
  }
}

Mirrors mirrors_of_pip(Host& host, const Environment& environment, const std::string& prefix)
{
  Settings settings;
  for (const std::string& file : pip_files(host, environment, prefix)) {
    read_pip_conf(host.read_file(file, k_largest_settings).value_or(""), settings);
  }
  const auto setting = [&](const char* variable) {
    const std::string key = replace_all(lowercase(after(variable, "PIP_")), "_", "-");
    for (const std::string& value :
         {environment.text(variable), settings["install." + key], settings["global." + key]}) {
      if (!trim(value).empty()) {
        return std::string(trim(value));
      }
    }
    return std::string();
  };
  const Strings set_by_variables =
      filtered(Strings{"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"},
               [&](const std::string& name) { return !trim(environment.text(name)).empty(); });
  return {.index = setting("PIP_INDEX_URL"),
          .extra_indexes = words(setting("PIP_EXTRA_INDEX_URL")),
          .find_links = usable_links(host, setting("PIP_FIND_LINKS")),
          .trusted_hosts = words(setting("PIP_TRUSTED_HOST")),
          .proxy = setting("PIP_PROXY"),
          .certificates = setting("PIP_CERT"),
          .has_no_index =
              is_one_of(lowercase(setting("PIP_NO_INDEX")), {"1", "true", "t", "yes", "y", "on"}),
          .set_by_variables = set_by_variables};
}

void pass_on(const Mirrors& mirrors, Environment& environment)
{
  for (const auto& [name, value] : mirrors.variables()) {
    environment.set(name, environment.get(name).value_or(value));
  }
}

std::string uv_settings_of_project(Host& host)
{
  for (const std::string& directory : ancestors(host.working_directory())) {
    if (std::string file = path_join(directory, "uv.toml"); host.exists(file)) {
      return file;
    }
    if (std::string file = path_join(directory, "pyproject.toml");
        has(host.read_file(file, k_largest_settings).value_or(""), "[tool.uv")) {
      return file;
    }
  }
  return {};
}

bool has_uv_mirrors(Host& host, const Environment& environment,
                    const std::string& projects_settings)
{
  for (const char* name :
       {"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"}) {
    if (!environment.text(name).empty()) {
      return true;
    }
  }
  Strings files{environment.text("UV_CONFIG_FILE"), "/etc/uv/uv.toml", projects_settings};
  for (const std::string& directory : config_directories(host)) {
    files.push_back(directory + "/uv/uv.toml");
  }
  std::erase(files, "");
  return std::ranges::any_of(files, [&](const std::string& file) {
    const std::string text = host.read_file(file, k_largest_settings).value_or("");
    bool is_for_uv = base_name(file) != "pyproject.toml";
    const bool has_other_tools = !is_for_uv;
    for (const std::string& line : words(text, "\r\n")) {
      const std::string_view key = trim(before(line, "="));
      is_for_uv = has_other_tools && key.starts_with('[') ? has(key, "[tool.uv") : is_for_uv;
      const bool names_source = key.ends_with("index]]") || key.ends_with("index")
                                || key.ends_with("index-url") || key == "find-links";
      if (is_for_uv && names_source && !key.starts_with('#')) {
        return true;
      }
    }
    return false;
  });
}

} // namespace cuenv
