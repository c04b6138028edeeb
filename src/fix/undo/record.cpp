#include "fix/undo/record.hpp"

#include "host/directories.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/schema.hpp"
#include "util/toml_edit.hpp"
#include "util/unicode.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

constexpr int k_format = 1;
constexpr const char* k_record_file = "/record.toml";

using Type = Value::Type;

std::string fixes_directory(Host& host)
{
  const std::string state = state_home(host);
  if (state.empty()) {
    throw failure("there is no home directory to record a fix in", "set HOME or XDG_STATE_HOME");
  }
  return state + "/cuenv/fixes";
}

std::string inventory_text(const char* table, const Inventory& inventory)
{
  std::string text = sformat("\n[environments.{}]\n", table);
  for (const auto& [name, version] : inventory) {
    text += sformat("{} = {}\n", toml_key(name), toml_string(version));
  }
  return text;
}

void restore_bytes_in(Value& value)
{
  value.key = restore_stray_bytes(value.key);
  value.text = restore_stray_bytes(value.text);
  std::ranges::for_each(value.items, restore_bytes_in);
}

class Reader {
public:
  explicit Reader(const std::string& file) : m_file(file) {}

  const Value& typed(const Value& table, const char* key, Type type) const
  {
    if (table[key].type != type) {
      throw_at(m_file, table[key].is_null() ? table : table[key],
               sformat("the record of the last fix is damaged: {} is not {}", key, describe(type)),
               "remove its folder, which gives up undoing that fix");
    }
    return table[key];
  }

  std::string path(const Value& table, const char* key) const
  {
    const Value& value = typed(table, key, Type::string);
    if (!value.text.starts_with('/')) {
      throw_at(m_file, value,
               sformat("the record of the last fix is damaged: {} is no full path", key),
               "remove its folder, which gives up undoing that fix");
    }
    return value.text;
  }

  Inventory inventory(const Value& table, const char* key) const
  {
    Inventory inventory;
    for (const Value& member : typed(table, key, Type::table).items) {
      inventory[member.key] = member.text;
    }
    return inventory;
  }

  const std::vector<Value>& rows(const Value& root, const char* key) const
  {
    return (root[key].is_null() ? root[key] : typed(root, key, Type::array)).items;
  }

private:
  const std::string& m_file;
};

} // namespace

FixRecord FixRecord::parse(std::string_view text, const std::string& file)
{
  Value root = parse_toml(text, file);
  restore_bytes_in(root);
  expect_format(file, root["version"], k_format);
  const Reader reader(file);
  FixRecord record{.folder = dir_name(file),
                   .subject = reader.path(root, "subject"),
                   .directory = reader.path(root, "directory"),
                   .is_finished = reader.typed(root, "finished", Type::boolean).text == "true",
                   .toolchains = reader.typed(root, "toolchains", Type::array).texts()};
  for (const Value& row : reader.rows(root, "environments")) {
    record.environments.push_back(
        {reader.path(row, "prefix"), reader.inventory(row, "before"),
         row["after"].is_null() ? std::nullopt : std::optional(reader.inventory(row, "after"))});
  }
  for (const Value& row : reader.rows(root, "files")) {
    record.files.push_back(
        {reader.path(row, "path"), reader.typed(row, "existed", Type::boolean).text == "true",
         reader.typed(row, "written", Type::string).text, row["by_cuenv"].text == "true"});
  }
  return record;
}

std::optional<FixRecord> FixRecord::load(const std::string& folder)
{
  const std::optional<std::string> text = read_file_now(folder + k_record_file);
  return text ? std::optional(parse(*text, folder + k_record_file)) : std::nullopt;
}

std::string FixRecord::text() const
{
  std::string text = sformat("# What `cuenv fix` changed, for `cuenv fix --undo`.\nversion = "
                             "{}\nsubject = {}\ndirectory = "
                             "{}\nfinished = {}\ntoolchains = {}\n",
                             k_format, toml_string(subject), toml_string(directory), is_finished,
                             toml_text(toolchains));
  for (const File& file : files) {
    text +=
        sformat("\n[[files]]\npath = {}\nexisted = {}\nwritten = {}\nby_cuenv = {}\n",
                toml_string(file.path), file.existed, toml_string(file.written), file.is_cuenvs);
  }
  for (const auto& [prefix, before, after] : environments) {
    text += sformat("\n[[environments]]\nprefix = {}\n{}{}", toml_string(prefix),
                    inventory_text("before", before), after ? inventory_text("after", *after) : "");
  }
  return protect_stray_bytes(text);
}

void FixRecord::save() const
{
  make_private_directory(dir_name(folder));
  write_file(folder + k_record_file, text(), {.is_private = true});
}

void FixRecord::remove() const
{
  remove_tree(folder + k_record_file);
  remove_tree(folder);
}

std::string FixRecord::copy_of(size_t index) const
{
  return sformat("{}/{}-{}", folder, index, base_name(files[index].path));
}

std::string record_folder(Host& host, const std::string& subject)
{
  return path_join(fixes_directory(host), digest(subject));
}

Strings record_folders(Host& host)
{
  Strings files = host.glob(fixes_directory(host), std::string("*") + k_record_file);
  std::ranges::sort(files, std::greater(),
                    [](const std::string& path) { return stamp_now(path).modified_ns; });
  return mapped(files, dir_name);
}

std::string digest_of_file(const std::string& path)
{
  const std::optional<std::string> content = read_file_now(path);
  return content ? digest(*content) : "absent";
}

} // namespace cuenv
