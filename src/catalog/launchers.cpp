#include "catalog/launchers.hpp"

#include "catalog/files.hpp"

namespace cuenv {
namespace {

// The enumerator at the name's position; the first where there is no name.
template <typename Enum>
Enum named(const Value& name, const Strings& names)
{
  return name.is_null() ? Enum() : enum_named<Enum>(names, name.text).value();
}

Launcher read_row(const Value& row)
{
  return {.names = row["names"].texts(),
          .subcommands = row["subcommands"].texts(),
          .valued = words(row["valued"].text),
          .paired = words(row["paired"].text),
          .flags = words(row["flags"].text),
          .operands = static_cast<size_t>(parse_integer(row["operands"].text).value_or(0)),
          .markers = row["markers"].texts(),
          .separator = row["separator"].text,
          .directory_options = words(row["directory"].text),
          .variable_options = words(row["variable"].text),
          .variable_list_options = words(row["variables"].text),
          .unmodelled_options = words(row["unmodelled"].text),
          .inline_options = words(row["inline"].text),
          .takes_script = !row["directive"].is_null(),
          .directive = row["directive"].text,
          .searches_working_directory = row["local"].text == "true",
          .place = named<Launcher::Place>(row["place"], {"here", "nodes", "container"}),
          .only_allocates = row["allocates"].text == "true",
          .hides_command = row["hidden"].text == "true",
          .hiding_options = words(row["hiding_options"].text),
          .nodes_options = words(row["nodes_options"].text),
          .nodes_variables = words(row["nodes_variables"].text),
          .container_options = words(row["container_options"].text),
          .strategy =
              named<Launcher::Strategy>(row["strategy"], {"none", "env", "uv", "conda", "cuenv"})};
}

} // namespace

const std::vector<Launcher>& launchers()
{
  static const std::vector<Launcher> rows =
      mapped(catalog_file("launchers")["launcher"].items, read_row);
  return rows;
}

const Launcher* launcher_named(std::string_view name)
{
  return find_where(launchers(),
                    [&](const Launcher& launcher) { return contains(launcher.names, name); });
}

} // namespace cuenv
