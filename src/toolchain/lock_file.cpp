// The format of cuenv.lock.

#include "elf/elf_file.hpp"
#include "toolchain/lock.hpp"
#include "util/conflicts.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/schema.hpp"

#include <elf.h>

#include <set>

namespace cuenv {
namespace {

constexpr int k_format = 1;
constexpr const char* k_repair =
    "restore the file from version control, or run `cuenv lock --update` to write it anew";

enum class Presence { required, optional };

class LockReader {
public:
  explicit LockReader(const std::string& file) : m_file(file) {}

  const std::vector<Value>& members(const Value& table) const
  {
    if (!table.is_null() && table.type != Value::Type::table) {
      throw_at(m_file, table, sformat("{} must be a table", table.key), k_repair);
    }
    return table.items;
  }

  // These become an installer's arguments, so they may hold nothing that it would act on.
  std::string word(const Value& table, const char* key,
                   Presence presence = Presence::required) const
  {
    const Value& value = table[key];
    if (value.is_null() && presence == Presence::optional) {
      return {};
    }
    if (value.type != Value::Type::string || !is_plain_word(value.text)) {
      throw_at(m_file, value.is_null() ? table : value,
               sformat("{} has no valid {}", table.key, key), k_repair);
    }
    return value.text;
  }

  Package package(const Value& table) const
  {
    const std::string source = word(table, "source");
    const bool is_cudas = table.key.starts_with("nvidia-") || table.key.starts_with("cud")
                          || table.key.starts_with("libcu") || table.key.starts_with("libn");
    if (!is_plain_word(table.key) || !is_cudas || !is_one_of(source, {"pypi", "conda"})) {
      throw_at(m_file, table, sformat("\"{}\" is not a CUDA package from pypi or conda", table.key),
               k_repair);
    }
    const bool is_conda = source == "conda";
    return {is_conda ? Package::Source::conda : Package::Source::pypi, table.key,
            word(table, "version"),
            word(table, "build", is_conda ? Presence::required : Presence::optional),
            word(table, "sha256", Presence::optional)};
  }

  LockedCompanion companion(const std::string& soname, Value table) const
  {
    table.key = soname; // for the messages, since an item of a list has none
    const std::string package = word(table, "package", Presence::optional);
    const Presence with_package = package.empty() ? Presence::optional : Presence::required;
    const std::string source = word(table, "source", with_package);
    if (!is_plain_word(soname) || !is_one_of(source, {"", "pypi", "conda"})) {
      throw_at(m_file, table, sformat("\"{}\" is not a library from pypi or conda", soname),
               k_repair);
    }
    return {soname,
            {word(table, "version", with_package), word(table, "build_id"), package},
            source == "conda" ? Package::Source::conda : Package::Source::pypi,
            word(table, "build", Presence::optional)};
  }

  LockEntry entry(const Value& table) const
  {
    LockEntry entry{.cuda = word(table, "cuda"),
                    .cudnn = word(table, "cudnn", Presence::optional),
                    .is_from_environment = table["from_environment"].text == "true"};
    for (const Value& library : members(table["libraries"])) {
      entry.libraries[library.key] = {word(library, "version", Presence::optional),
                                      word(library, "build_id"),
                                      word(library, "package", Presence::optional)};
    }
    const auto read_package = [this](const Value& each) { return package(each); };
    entry.packages = mapped(members(table["packages"]), read_package);
    for (const Value& each : members(table["companions"])) {
      for (const Value& build : each.type == Value::Type::array ? each.items : std::vector{each}) {
        entry.companions.push_back(companion(each.key, build));
      }
    }
    if (const Value& compiler = table["compiler"]; !members(compiler).empty()) {
      entry.compiler = {.version = word(compiler, "version")};
      if (!Version::parse(entry.compiler->version)) {
        throw_at(m_file, compiler, "compiler has no valid version", k_repair);
      }
      entry.compiler->packages = mapped(members(compiler["packages"]), read_package);
    }
    if (entry.libraries.empty() || !Version::parse(entry.cuda)) {
      throw_at(m_file, table, "this entry has no CUDA version or no libraries", k_repair);
    }
    return entry;
  }

private:
  const std::string& m_file;
};

// Nobody writes a lock by hand, so the advice for a typing error does not apply.
Value parse_document(std::string_view text, const std::string& file)
{
  try {
    return parse_toml(text, file);
  } catch (const Error& error) {
    throw bad_input(error.what(),
                    Conflict::in(text)
                        ? "run `cuenv lock --update`, which keeps the other entries of both sides"
                        : k_repair);
  }
}

std::string inline_table(std::initializer_list<std::pair<const char*, std::string_view>> members)
{
  Strings parts;
  for (const auto& [key, value] : members) {
    if (!value.empty()) {
      parts.push_back(sformat("{} = {}", key, toml_string(value)));
    }
  }
  return "{ " + join(parts, ", ") + " }";
}

// A soname with several builds has a list of them.
std::string companions_text(const std::string& header, const LockEntry& entry)
{
  std::map<std::string, Strings> builds_by_soname;
  for (const auto& [soname, library, source, package_build] : entry.companions) {
    builds_by_soname[soname].push_back(
        inline_table({{"version", library.version},
                      {"build_id", library.build_id},
                      {"package", library.package},
                      {"source", library.package.empty() ? "" : name_of(source)},
                      {"build", package_build}}));
  }
  std::string text = entry.companions.empty() ? "" : sformat("\n[{}.companions]\n", header);
  for (const auto& [soname, builds] : builds_by_soname) {
    text += sformat("{} = {}\n", toml_string(soname),
                    builds.size() == 1 ? builds[0] : "[" + join(builds, ", ") + "]");
  }
  return text;
}

std::string packages_text(const std::string& header, const std::vector<Package>& packages)
{
  std::string text = packages.empty() ? "" : sformat("\n[{}.packages]\n", header);
  for (const Package& package : packages) {
    text += sformat("{} = {}\n", toml_key(package.name),
                    inline_table({{"source", name_of(package.source)},
                                  {"version", package.version},
                                  {"build", package.build},
                                  {"sha256", package.sha256}}));
  }
  return text;
}

std::string entry_text(const std::string& header, const LockEntry& entry)
{
  std::string text = sformat("\n[{}]\ncuda = {}\n", header, toml_string(entry.cuda));
  text += entry.cudnn.empty() ? "" : sformat("cudnn = {}\n", toml_string(entry.cudnn));
  text += sformat("from_environment = {}\n\n[{}.libraries]\n", entry.is_from_environment, header);
  for (const auto& [soname, library] : entry.libraries) {
    text += sformat("{} = {}\n", toml_string(soname),
                    inline_table({{"version", library.version},
                                  {"build_id", library.build_id},
                                  {"package", library.package}}));
  }
  text += packages_text(header, entry.packages);
  if (entry.compiler) {
    text +=
        sformat("\n[{}.compiler]\nversion = {}\n{}", header, toml_string(entry.compiler->version),
                packages_text(header + ".compiler", entry.compiler->packages));
  }
  return text + companions_text(header, entry);
}

} // namespace

bool is_plain_word(std::string_view text)
{
  return is_word(text, "._-+") && is_word(text.substr(0, 1), "") && !text.ends_with(".whl")
         && !text.ends_with(".conda") && !has(text, ".tar") && !text.ends_with(".zip");
}

std::string_view platform_name()
{
  return host_machine() == EM_X86_64 ? "linux-x86_64" : "linux-aarch64";
}

bool Lock::is_in_newer_format(std::string_view text)
{
  while (!text.empty() && !text.starts_with('[')) {
    if (const std::string_view line = take_line(text); trim(before(line, "=")) == "version") {
      return parse_integer(trim(before(after(line, "="), "#"))).value_or(0) > k_format;
    }
  }
  return false;
}

Lock Lock::parse(std::string_view text, const std::string& file)
{
  const Value root = parse_document(text, file);
  if (root["version"].is_null()) {
    throw_at(file, root, "the lock has no format version", k_repair);
  }
  expect_format(file, root["version"], k_format);
  const LockReader reader(file);
  Lock lock;
  for (const Value& profile : reader.members(root["profiles"])) {
    for (const Value& platform : reader.members(profile)) {
      lock.m_entries[profile.key][platform.key] = reader.entry(platform);
    }
  }
  return lock;
}

std::string Lock::text() const
{
  std::string text = sformat(
      "# Written by `cuenv lock`. Commit it, and do not edit it.\nversion = {}\n", k_format);
  for (const auto& [profile, platforms] : m_entries) {
    for (const auto& [platform, entry] : platforms) {
      text += entry_text(sformat("profiles.{}.{}", toml_key(profile), toml_key(platform)), entry);
    }
  }
  return text;
}

const LockEntry* Lock::find(const std::string& profile) const
{
  const auto platforms = m_entries.find(profile);
  if (platforms == m_entries.end()) {
    return nullptr;
  }
  const auto entry = platforms->second.find(std::string(platform_name()));
  return entry == platforms->second.end() ? nullptr : &entry->second;
}

void Lock::set(const std::string& profile, LockEntry entry)
{
  m_entries[profile][std::string(platform_name())] = std::move(entry);
}

void Lock::keep_only(const Strings& profiles)
{
  const std::set<std::string> kept(profiles.begin(), profiles.end());
  std::erase_if(m_entries, [&](const auto& entry) { return !kept.contains(entry.first); });
}

std::vector<Lock::Place> Lock::add_entries_of(const Lock& other)
{
  std::vector<Place> different;
  for (const auto& [profile, platforms] : other.m_entries) {
    for (const auto& [platform, entry] : platforms) {
      const auto [own, is_new] = m_entries[profile].try_emplace(platform, entry);
      if (!is_new && entry_text("", own->second) != entry_text("", entry)) {
        different.push_back({profile, platform});
      }
    }
  }
  return different;
}

} // namespace cuenv
