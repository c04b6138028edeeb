#include "profile/machines.hpp"

#include "catalog/releases.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/schema.hpp"

#include <map>

namespace cuenv {
namespace {

constexpr const char* k_example =
    "start each machine with [machines.NAME], and give it gpu = \"A100\" and driver = \"535\"";

Version glibc_named(const std::string& text)
{
  const Version version = Version::parse(trim(text));
  if (version.size() != 2 || version[0] != 2 || version[1] == 0) {
    throw bad_input(sformat("\"{}\" is not a version of glibc", text),
                    "write what `ldd --version` shows on that machine, such as \"2.28\"");
  }
  return version;
}

void read_key(const Value& member, ProjectMachine& machine)
{
  const Strings keys{"gpu", "driver", "glibc"};
  if (!contains(keys, member.key)) {
    throw bad_input(sformat("unknown key \"{}\" in a machine", member.key),
                    did_you_mean(member.key, keys) + "the keys are: " + join(keys, ", "));
  }
  if (member.type == Value::Type::array || member.type == Value::Type::table) {
    throw bad_input(sformat("{} must be a string, not {}", member.key, describe(member.type)),
                    "describe each kind of machine in a [machines.NAME] of its own");
  }
  if (member.key == "gpu") {
    machine.gpu = find_card(member.text);
  } else if (member.key == "driver") {
    machine.driver = parse_driver_version(member.text);
  } else {
    machine.glibc = glibc_named(member.text);
  }
}

} // namespace

void read_machines(const std::string& file, const Value& table,
                   std::vector<ProjectMachine>& machines)
{
  if (!table.is_null() && table.type != Value::Type::table) {
    throw_at(file, table, "machines must be a table", k_example);
  }
  std::map<std::string, size_t> places; // in `machines`, by name
  for (const ProjectMachine& machine : machines) {
    places.emplace(machine.name, places.size());
  }
  std::vector<Value> sections = table.items;
  std::ranges::sort(sections, {},
                    [](const Value& section) { return std::pair(section.line, section.column); });
  for (const Value& section : sections) {
    if (section.type != Value::Type::table || section.items.empty()) {
      throw_at(file, section, sformat("\"{}\" does not describe a machine", section.key),
               k_example);
    }
    if (section.key == "all" || section.key.empty()) {
      throw_at(file, section, sformat("\"{}\" cannot be a machine's name", section.key),
               "choose another; `--for all` stands for every machine");
    }
    const auto [place, is_new] = places.try_emplace(section.key, machines.size());
    ProjectMachine& machine =
        is_new ? machines.emplace_back(ProjectMachine{section.key}) : machines[place->second];
    for (const Value& member : section.items) {
      try {
        read_key(member, machine);
      } catch (const Error& error) {
        throw_at(file, member, error.what(), error.fix());
      }
    }
  }
}

} // namespace cuenv
