#include "profile/known_profiles.hpp"

#include "host/directories.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/schema.hpp"

#include <sys/stat.h>

#include <set>

namespace cuenv {
namespace {

constexpr int k_format = 1;
constexpr size_t k_longest_chain = 64;

// The name and the text of each.
constexpr std::pair<const char*, const char*> k_built_in[] = {
#include "built_in_profiles.inc"
};

Value parse_profile_file(Host& host, const std::string& file, std::string_view text)
{
  const bool is_open = base_name(file) != k_local_file && !file.empty()
                       && (host.journal().target(file).mode & S_IROTH) != 0;
  return parse_toml(text, file, is_open ? Secrecy::open : Secrecy::secret);
}

// A file that holds one profile's keys.
Layer single_profile(Host& host, const std::string& file, std::string_view text)
{
  Layer layer{file, parse_profile_file(host, file, text)};
  expect_format(file, layer.keys["version"], k_format);
  std::erase_if(layer.keys.items, [](const Value& member) { return member.key == "version"; });
  validate(host, layer);
  return layer;
}

} // namespace

bool is_profile_name(std::string_view name)
{
  return !name.empty() && name.size() <= 128 && name[0] != '-' && name[0] != '.'
         && name.find_first_of(std::string_view("/\n\r\t\0", 5)) == std::string_view::npos;
}

KnownProfiles::KnownProfiles(Host& host, const std::optional<Project>& project, Advice advice)
    : m_host(host), m_advice(advice)
{
  for (const std::string& config : config_directories(host)) {
    m_directories.push_back(config + "/cuenv/profiles");
  }
  m_directories.emplace_back("/etc/cuenv/profiles");
  Sections sections;
  for (const char* name : {k_project_file, k_local_file}) {
    if (const ProjectFile* file = project ? project->file(name) : nullptr) {
      sections.files.push_back(*file);
    }
  }
  auto& last = host.memo<std::shared_ptr<const Sections>>();
  if (!last || last->files != sections.files) {
    for (const ProjectFile& file : sections.files) {
      read_project_file(file, sections);
    }
    last = std::make_shared<const Sections>(std::move(sections));
  }
  m_project = last;
  if (project) {
    m_project_file = path_join(project->directory, k_project_file);
  }
}

void KnownProfiles::read_project_file(const ProjectFile& file, Sections& sections)
{
  const Value root = parse_profile_file(m_host, file.path, file.content);
  expect_format(file.path, root["version"], k_format);
  const Strings top_keys{"default", "machines", "profiles", "version"};
  for (const Value& member : root.items) {
    if (!contains(top_keys, member.key)) {
      throw_at(file.path, member, sformat("unknown key \"{}\" outside a profile", member.key),
               contains(profile_keys(), member.key)
                   ? "put it below a [profiles.NAME] line"
                   : did_you_mean(member.key, top_keys) + "a profile starts with [profiles.NAME]");
    }
  }
  if (!root["default"].is_null()) {
    expect_type(file.path, root["default"], Value::Type::string, "\"NAME\"");
    sections.default_name = {file.path, root["default"]};
  }
  read_machines(file.path, root["machines"], sections.machines);
  if (!root["profiles"].is_null() && root["profiles"].type != Value::Type::table) {
    throw_at(file.path, root["profiles"], "profiles must be a table",
             "start each profile with [profiles.NAME]");
  }
  for (const Value& profile : root["profiles"].items) {
    if (profile.type != Value::Type::table) {
      throw_at(file.path, profile, sformat("\"{}\" is not a profile", profile.key),
               "start each profile with [profiles.NAME], in single brackets");
    }
    if (!is_profile_name(profile.key)) {
      throw_at(file.path, profile, sformat("\"{}\" cannot be a profile's name", profile.key),
               "use a short name with no slash that does not start with - or a dot");
    }
    validate(m_host, sections.profiles[profile.key].emplace_back(Layer{file.path, profile}));
  }
}

// Source 0 is the project, then come the directories, then the built-in profiles.
std::optional<KnownProfiles::Definition> KnownProfiles::find(const std::string& name,
                                                             size_t first_source) const
{
  if (const auto found = m_project->profiles.find(name);
      first_source == 0 && found != m_project->profiles.end()) {
    Definition definition{found->second};
    // A section in the local file alone adjusts a profile from further down.
    const bool is_local_only = definition.layers[0].file != m_project_file;
    if (const auto below = is_local_only ? find(name, 1) : std::nullopt) {
      definition.layers.insert(definition.layers.begin(), below->layers.begin(),
                               below->layers.end());
      definition.source = below->source;
    }
    return definition;
  }
  size_t source = 1;
  for (const std::string& directory : m_directories) {
    const std::string path = sformat("{}/{}.toml", directory, name);
    if (source >= first_source && is_profile_name(name) && m_host.journal().entry(path).exists()) {
      return Definition{{single_profile(m_host, path, read_toml_text(m_host, path))}, source};
    }
    ++source;
  }
  for (const auto& [built_in, text] : k_built_in) {
    if (source >= first_source && name == built_in) {
      return Definition{{single_profile(m_host, "", text)}, source};
    }
  }
  return std::nullopt;
}

std::string KnownProfiles::unknown_fix(const std::string& name) const
{
  if (m_advice == Advice::left_out) {
    return {};
  }
  return did_you_mean(name, names()) + "the profiles are: " + summarize(names(), 24);
}

std::string KnownProfiles::default_name() const
{
  if (!m_project->default_name.keys.is_null()) {
    return std::string(trim(m_project->default_name.keys.text));
  }
  if (m_project->profiles.contains("default")) {
    return "default";
  }
  if (m_project->profiles.size() > 1) {
    return "";
  }
  if (!m_project->profiles.empty()) {
    return m_project->profiles.begin()->first;
  }
  const auto has_default = [this](const std::string& directory) {
    return m_host.journal().identity(directory + "/default.toml", FinalLink::kept).exists();
  };
  return std::ranges::any_of(m_directories, has_default) ? "default" : "auto";
}

Profile KnownProfiles::resolve(const std::string& name, const Environment& environment) const
{
  Profile profile{.name = name.empty() ? default_name() : name};
  std::optional<Definition> definition = find(profile.name, 0);
  if (!definition) {
    const std::string cause = sformat("unknown profile \"{}\"", profile.name);
    if (!name.empty()) {
      throw bad_input(cause, unknown_fix(name));
    }
    if (!m_project->default_name.keys.is_null()) {
      throw_at(m_project->default_name.file, m_project->default_name.keys, cause,
               unknown_fix(profile.name));
    }
    const Strings choices =
        mapped(m_project->profiles, [](const auto& entry) { return entry.first; });
    throw bad_input(sformat("{}:1: there are several profiles and no default", m_project_file),
                    sformat("name one of {}, or add default = \"NAME\" at the top of the file",
                            summarize(choices, 12)));
  }
  profile.file = definition->layers.back().file;

  std::vector<Layer> layers; // most specific first
  Strings chain{profile.name};
  std::set<std::pair<std::string, size_t>> visited{{profile.name, definition->source}};
  while (true) {
    const auto added =
        layers.insert(layers.end(), definition->layers.rbegin(), definition->layers.rend());
    const auto child = std::find_if(
        added, layers.end(), [](const Layer& layer) { return !layer.keys["extends"].is_null(); });
    if (child == layers.end()) {
      break;
    }
    const Value& extends = child->keys["extends"];
    const std::string parent(trim(extends.text));
    // A profile that extends its own name builds on the one that it hides.
    const bool is_own_name = parent == chain.back();
    definition = find(parent, is_own_name ? definition->source + 1 : 0);
    chain.push_back(parent);
    if (!definition && !is_own_name) {
      throw_at(child->file, extends, sformat("unknown profile \"{}\"", parent),
               unknown_fix(parent));
    }
    if (!definition || !visited.emplace(parent, definition->source).second) {
      throw_at(child->file, extends, "extends forms a cycle: " + join(chain, " -> "),
               "remove extends from one of these profiles");
    }
    if (chain.size() > k_longest_chain) {
      throw_at(child->file, extends,
               sformat("extends is nested more than {} deep", k_longest_chain),
               "extend a common profile directly");
    }
  }

  // A key that is overridden is never expanded, so its variables need not be set.
  Strings overridden;
  for (Layer& layer : layers) {
    std::erase_if(layer.keys.items, [&](const Value& member) {
      const bool is_overridden = member.key != "env" && contains(overridden, member.key);
      append_unique(overridden, member.key);
      return is_overridden;
    });
  }
  for (; !layers.empty(); layers.pop_back()) {
    apply(m_host, layers.back(), environment, profile);
    append_unique(profile.files, layers.back().file);
  }
  std::set<int> capabilities;
  for (const ProjectMachine& machine : m_project->machines) {
    if (machine.gpu) {
      capabilities.insert(machine.gpu->capability);
    }
  }
  profile.capabilities_of_machines.assign(capabilities.begin(), capabilities.end());
  return profile;
}

std::vector<KnownProfiles::Entry> KnownProfiles::entries() const
{
  std::vector<Entry> entries;
  std::set<std::string> seen;
  const auto add = [&](const std::string& name, const std::string& file) {
    if (seen.insert(name).second) {
      entries.push_back({name, file});
    }
  };
  for (const auto& [name, layers] : m_project->profiles) {
    add(name, layers[0].file);
  }
  for (const std::string& directory : m_directories) {
    for (const std::string& path : m_host.glob(directory, "*.toml")) {
      const std::string file = base_name(path);
      add(file.substr(0, file.rfind('.')), path);
    }
  }
  for (const auto& [name, text] : k_built_in) {
    add(name, "");
  }
  return entries;
}

Strings KnownProfiles::names() const
{
  return mapped(entries(), &Entry::name);
}

Strings KnownProfiles::shared_names() const
{
  Strings names;
  for (const auto& entry : m_project->profiles) {
    if (entry.second[0].file == m_project_file) {
      names.push_back(entry.first);
    }
  }
  return names;
}

} // namespace cuenv
