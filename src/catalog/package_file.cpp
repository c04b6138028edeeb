// The format of a package's file in the catalog.

#include "catalog/packages.hpp"
#include "util/format.hpp"
#include "util/schema.hpp"

#include <array>

namespace cuenv {
namespace {

constexpr int k_format = 1;

using Type = Value::Type;

// One table of the file. A key that is absent gives a blank, unless it is required.
class Table {
public:
  Table(const std::string& file, const Value& table, const Strings& keys,
        const Strings& required = {})
      : m_file(file), m_table(table)
  {
    for (const Value& member : table.items) {
      if (!contains(keys, member.key)) {
        throw_at(file, member, sformat("unknown key \"{}\"", member.key),
                 did_you_mean(member.key, keys) + "the keys here are: " + join(keys, ", "));
      }
    }
    for (const std::string& key : required) {
      if (!table.is_null() && table[key].is_null()) {
        throw_at(file, table, sformat("this table has no {}", key), "add that key");
      }
    }
  }

  bool has_key(const char* key) const { return !m_table[key].is_null(); }
  std::string text(const char* key) const { return typed(key, Type::string, "\"text\"").text; }
  bool flag(const char* key) const { return typed(key, Type::boolean, "true").text == "true"; }

  int64_t number(const char* key, int64_t otherwise) const
  {
    return parse_integer(typed(key, Type::integer, "10").text).value_or(otherwise);
  }

  Strings list(const char* key) const
  {
    const Value& list = typed(key, Type::array, "[\"text\"]");
    for (const Value& item : list.items) {
      if (item.type != Type::string || item.text.empty()) {
        fail(key, "must hold strings that are not empty", sformat("write {} = [\"text\"]", key));
      }
    }
    return list.texts();
  }

  // Names as Python imports them.
  Strings modules(const char* key) const
  {
    Strings names = list(key);
    for (const std::string& name : names) {
      if (!is_word(name, "._") || name.starts_with('.')) {
        fail(key, sformat("holds \"{}\", which is no module's name", name),
             "write it as in an import statement");
      }
    }
    return names;
  }

  // The value of `Enum` at the text's place among `names`.
  template <typename Enum>
  Enum choice(const char* key, const Strings& names, Enum otherwise) const
  {
    if (!has_key(key)) {
      return otherwise;
    }
    const std::optional<Enum> chosen = enum_named<Enum>(names, text(key));
    if (!chosen) {
      fail(key, sformat("cannot be \"{}\"", text(key)),
           did_you_mean(text(key), names) + "use one of: " + join(names, ", "));
    }
    return *chosen;
  }

  // What `parse` makes of a text, which has to be something.
  template <typename Parse>
  auto parsed(const char* key, const Parse& parse, const char* example) const
  {
    using Result = decltype(parse(""));
    Result result = has_key(key) ? parse(text(key)) : Result();
    if (has_key(key) && !result) {
      fail(key, sformat("cannot be \"{}\"", text(key)), sformat("write {} = \"{}\"", key, example));
    }
    return result;
  }

  std::optional<VersionSpec> releases(const char* key = "releases") const
  {
    return parsed(key, VersionSpec::parse, ">=2.1,<3");
  }

  Need need() const { return choice("need", {"optional", "wanted", "required"}, Need::required); }

  Table table(const char* key, const Strings& keys, const Strings& required = {}) const
  {
    return {m_file, typed(key, Type::table, "{ key = \"value\" }"), keys, required};
  }

  std::vector<Table> rows(const char* key, const Strings& keys, const Strings& required) const
  {
    const Value& list = m_table[key];
    const auto is_table = [](const Value& item) { return item.type == Type::table; };
    if (!list.is_null()
        && (list.type != Type::array || !std::ranges::all_of(list.items, is_table))) {
      fail(key, "must be a list of tables", sformat("start each with [[{}]]", key));
    }
    return mapped(list.items,
                  [&](const Value& item) { return Table(m_file, item, keys, required); });
  }

  [[noreturn]] void fail(const char* key, const std::string& problem, const std::string& fix) const
  {
    throw_at(m_file, has_key(key) ? m_table[key] : m_table, sformat("{} {}", key, problem), fix);
  }

private:
  const Value& typed(const char* key, Type type, std::string_view example) const
  {
    if (has_key(key)) {
      expect_type(m_file, m_table[key], type, example);
    }
    return m_table[key];
  }

  const std::string& m_file;
  const Value& m_table;
};

CatalogEntry::Framework read_framework(const Table& root, const std::string& name)
{
  constexpr int64_t k_last_rank = 100;
  const Table table = root.table("framework", {"strategy", "rank", "install", "module",
                                               "falls_back_to_cpu", "common_on_cpu", "libraries",
                                               "abi_namespaces", "abi_prefixes", "smoke_test"});
  table.parsed("install", Requirement::parse, "jax[cuda12]");
  return {.strategy = table.choice(
              "strategy",
              {"data", "torch", "tensorflow", "jax", "cupy", "onnxruntime", "ctranslate2"},
              CatalogEntry::Framework::Strategy::data),
          .rank = table.number("rank", k_last_rank),
          .install = table.has_key("install") ? table.text("install") : name,
          .module = table.text("module"),
          .falls_back_to_cpu = table.flag("falls_back_to_cpu"),
          .is_common_on_cpu = table.flag("common_on_cpu"),
          .libraries = table.list("libraries"),
          .abi_namespaces = table.list("abi_namespaces"),
          .abi_prefixes = table.list("abi_prefixes"),
          .smoke_test = table.text("smoke_test")};
}

CatalogEntry::Source read_source(const Table& root, const char* key)
{
  const Table table = root.table(key, {"file", "name", "distribution"});
  if (table.has_key("file") != table.has_key("name")) {
    root.fail(key, "needs both a file and a name", "add the one that is missing");
  }
  return {table.text("file"), table.text("name"),
          normalize_package_name(table.text("distribution"))};
}

CatalogEntry::Opens read_opens(const Table& row)
{
  for (const std::string& stem : row.list("libraries")) {
    if (!is_word(stem, "._-+") || !stem.starts_with("lib")) {
      row.fail("libraries", sformat("holds \"{}\", which is no library's name", stem),
               R"(write "libcublas" for one of the toolkit's, or a soname such as "libnccl.so.2")");
    }
  }
  return {{row.releases()},
          row.list("libraries"),
          row.choice("search", {"soname", "plain-name", "wheel", "pathfinder"},
                     CatalogEntry::Opens::Search::soname),
          row.list("then_in"),
          row.need(),
          row.text("for_module")};
}

CatalogEntry::Choice read_choice(const Table& row)
{
  if (std::ranges::count(row.text("files"), '*') != 1) {
    row.fail("files", "must have one * in it", "put the * where the builds' names differ");
  }
  return {{row.releases()},
          row.text("files"),
          row.choice("strategy", {"same-cuda", "nearest-cuda", "none"},
                     CatalogEntry::Choice::Strategy::same_cuda),
          row.text("variable"),
          row.releases("framework_releases")};
}

CatalogEntry::Tool read_tool(const Table& row)
{
  using Kind = CatalogEntry::Tool::Kind;
  const Kind kind = row.choice(
      "tool",
      {"c-compiler", "python-headers", "driver-link", "cuda-headers", "libdevice", "nvcc", "xla"},
      Kind::c_compiler);
  if ((kind == Kind::driver_link || row.has_key("variable"))
      && !is_variable_name(row.text("variable"))) {
    row.fail("variable", "must name an environment variable", "write variable = \"NAME\"");
  }
  return {{row.releases()},
          kind,
          row.need(),
          row.text("variable"),
          normalize_package_name(row.text("unless_installed"))};
}

CatalogEntry::Limit read_limit(const Table& row)
{
  if (std::ranges::count_if(std::array{"requires", "same_cuda", "no_older_than"},
                            [&](const char* key) { return row.has_key(key); })
      != 1) {
    row.fail("requires", "or same_cuda or no_older_than must be given, and only one of them",
             "keep one to a [[limits]]");
  }
  if (row.has_key("no_older_than") && !row.has_key("other")) {
    row.fail("no_older_than", "does not say which distribution it limits", "name that in other");
  }
  return {{row.releases()},
          row.parsed("requires", Requirement::parse, "numpy<2"),
          row.choice("same_cuda", {"none", "major", "minor"}, size_t{0}),
          normalize_package_name(row.text("other")),
          normalize_package_name(row.text("no_older_than")),
          row.text("otherwise"),
          row.text("for_module"),
          row.text("advice")};
}

void read_rows(const Table& root, CatalogEntry& entry)
{
  for (const Table& row : root.rows("builds", {"releases", "cuda", "cudnn"}, {"cuda"})) {
    entry.builds.push_back({{row.releases()},
                            row.parsed("cuda", Version::parse, "12.4"),
                            row.parsed("cudnn", Version::parse, "9.1")});
  }
  for (const Table& row :
       root.rows("opens", {"releases", "libraries", "search", "then_in", "need", "for_module"},
                 {"libraries"})) {
    entry.opens.push_back(read_opens(row));
  }
  for (const Table& row : root.rows("plugins", {"opener", "files"}, {"opener", "files"})) {
    entry.plugins.push_back({row.text("opener"), row.text("files")});
  }
  for (const Table& row :
       root.rows("chooses", {"releases", "files", "strategy", "variable", "framework_releases"},
                 {"files"})) {
    entry.choices.push_back(read_choice(row));
  }
  for (const Table& row :
       root.rows("imports", {"releases", "modules", "except_for", "when_used"}, {"modules"})) {
    entry.imports.push_back(
        {{row.releases()}, row.modules("modules"), row.list("except_for"), row.text("when_used")});
  }
  for (const Table& row :
       root.rows("runs", {"releases", "tool", "need", "variable", "unless_installed"}, {"tool"})) {
    entry.tools.push_back(read_tool(row));
    if (entry.tools.back().kind == CatalogEntry::Tool::Kind::xla && !entry.framework) {
      row.fail("tool", "can be \"xla\" only for a framework",
               "add a [framework] table, or remove this row");
    }
  }
  for (const Table& row : root.rows("limits",
                                    {"releases", "requires", "same_cuda", "no_older_than", "other",
                                     "otherwise", "for_module", "advice"},
                                    {"otherwise"})) {
    entry.limits.push_back(read_limit(row));
  }
}

} // namespace

CatalogEntry parse_catalog_entry(const std::string& name, std::string_view text,
                                 const std::string& file)
{
  const Value document = parse_toml(text, file);
  expect_format(file, document["version"], k_format);
  if (!is_word(name, "._")) {
    throw_at(file, document, sformat("\"{}\" is no module's name", name),
             "name the file as the package is imported, such as flash_attn.toml");
  }
  const Table root(file, document,
                   {"version", "title", "distributions", "aliases", "built_on", "lazy",
                    "optional_files", "framework", "cuda", "cudnn", "builds", "opens", "plugins",
                    "chooses", "imports", "runs", "limits"});
  CatalogEntry entry{.name = name,
                     .title = root.has_key("title") ? root.text("title") : name,
                     .distributions =
                         root.has_key("distributions") ? root.list("distributions") : Strings{name},
                     .aliases = root.modules("aliases"),
                     .built_on = root.text("built_on"),
                     .is_lazy = root.flag("lazy"),
                     .optional_files = root.list("optional_files"),
                     .cuda = read_source(root, "cuda"),
                     .cudnn = read_source(root, "cudnn")};
  entry.distributions = mapped(entry.distributions, normalize_package_name);
  if (root.has_key("framework")) {
    entry.framework = read_framework(root, name);
  }
  read_rows(root, entry);
  return entry;
}

} // namespace cuenv
