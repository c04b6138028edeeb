#include "fix/undo/installed_files.hpp"

#include "fix/undo/files.hpp"
#include "util/sha256.hpp"
#include "util/value.hpp"

namespace cuenv {
namespace {

using Entry = InstalledFiles::Entry;

// A row of RECORD is PATH,sha256=HASH,SIZE. A path with a comma or a quote in it is quoted.
std::pair<std::string, Entry> read_record_row(std::string_view row)
{
  const size_t before_size = std::min(row.rfind(','), row.size());
  const size_t before_hash = std::min(row.substr(0, before_size).rfind(','), before_size);
  std::string path(row.substr(0, before_hash));
  if (path.size() > 1 && path.starts_with('"')) {
    path = replace_all(path.substr(1, path.size() - 2), "\"\"", "\"");
  }
  const std::string_view hash =
      after(row.substr(before_hash, before_size - before_hash), "sha256=");
  return {path,
          {.sha256 = std::string(trim(hash, "=")),
           .size = parse_integer(after(row.substr(before_size), ",")).value_or(-1)}};
}

Entry read_conda_path(const Value& row)
{
  // A file that has the environment's path written into it is of another size than in the package.
  const std::string& packed = row["sha256"].text;
  const std::string& installed = row["sha256_in_prefix"].text;
  const bool is_as_packed =
      installed.empty() ? row["prefix_placeholder"].is_null() : installed == packed;
  return {.sha256 = is_as_packed ? packed : installed,
          .size = is_as_packed ? parse_integer(row["size_in_bytes"].text).value_or(-1) : -1,
          .is_link = row["path_type"].text == "softlink"};
}

bool is_as_recorded(const std::string& file, const Entry& entry, int64_t recorded_ns)
{
  const Stamp stamp = entry_at(file);
  const bool is_untouched = stamp.modified_ns <= recorded_ns;
  if (stamp.is_link()) {
    return entry.is_link || is_untouched;
  }
  if (!stamp.is_file() || (entry.size >= 0 && stamp.size != static_cast<uint64_t>(entry.size))) {
    return false;
  }
  if (entry.sha256.empty() || (is_untouched && stamp.size > k_largest_always_read)) {
    return is_untouched;
  }
  const Sha256 hash(MappedFile(open_regular(file)).bytes());
  return entry.sha256 == hash.base64() || entry.sha256 == hash.hex();
}

} // namespace

InstalledFiles::InstalledFiles(const Host& host, const std::string& tree) : m_tree(tree)
{
  Host now = host.anew();
  for (const Package& package : packages_in(now, tree)) {
    package.source == Package::Source::conda ? add_conda_package(now, package)
                                             : add_distribution(now, package);
  }
}

void InstalledFiles::add_owner(const Package& package, const std::string& record)
{
  const size_t skipped = m_tree.size() + 1;
  m_owners.push_back({inventory_name(package), package.record.substr(skipped),
                      record.substr(skipped), entry_at(record).modified_ns});
  add_file("", m_owners.back().record, {});
}

// `path` is taken from `directory`.
void InstalledFiles::add_file(const std::string& directory, std::string_view path, Entry entry)
{
  std::string whole = path_join(directory, path);
  if (has(whole, "./")) {
    const auto has_no_links = [](const std::string& /*path*/, bool /*is_last*/) {
      return std::string();
    };
    whole = walk_path("/", whole, has_no_links).value_or("/").substr(1);
  }
  entry.owner = m_owners.size() - 1;
  m_entries.emplace(std::move(whole), std::move(entry));
}

void InstalledFiles::add_conda_package(Host& host, const Package& package)
{
  add_owner(package, package.record);
  const Value record = parse_json(host.read_file(package.record).value_or(""));
  std::map<std::string_view, const Value*> rows;
  for (const Value& row : record["paths_data"]["paths"].items) {
    rows[row["_path"].text] = &row;
  }
  for (const Value& file : record["files"].items) {
    // Of a package for any Python, conda notes the paths as they are in the package.
    const std::string_view path = file.text;
    const auto row = rows.find(
        rows.contains(path) ? path
                            : path.substr(std::min(path.find("site-packages/"), path.size())));
    add_file("", path, row == rows.end() ? Entry() : read_conda_path(*row->second));
  }
}

void InstalledFiles::add_distribution(Host& host, const Package& package)
{
  const bool is_wheel = package.record.ends_with(".dist-info");
  const bool has_folder =
      package.record.ends_with(".egg-info") && host.is_directory(package.record);
  add_owner(package, package.record + (is_wheel ? "/RECORD" : has_folder ? "/PKG-INFO" : ""));
  const std::string metadata = m_owners.back().metadata;
  const std::string site = dir_name(metadata);
  if (is_wheel) {
    const std::string record = host.read_file(package.record + "/RECORD").value_or("");
    for (const std::string& row : words(record, "\r\n")) {
      auto [path, entry] = read_record_row(row);
      add_file(site, path, std::move(entry));
    }
  } else if (has_folder) {
    const std::string list = host.read_file(package.record + "/installed-files.txt").value_or("");
    for (const std::string& path : words(list, "\r\n")) {
      add_file(metadata, path, {});
    }
  } else {
    add_file(site, "easy-install.pth", {});
  }
}

PackageNames InstalledFiles::listing(const std::string& path) const
{
  PackageNames names;
  for (auto [entry, end] = m_entries.equal_range(path); entry != end; ++entry) {
    names.insert(m_owners[entry->second.owner].name);
  }
  return names;
}

PackageNames InstalledFiles::vouching_for(const std::string& path, const std::string& file) const
{
  PackageNames names;
  for (auto [entry, end] = m_entries.equal_range(path); entry != end; ++entry) {
    const Owner& owner = m_owners[entry->second.owner];
    if (is_as_recorded(file, entry->second, owner.recorded_ns)) {
      names.insert(owner.name);
    }
  }
  return names;
}

bool InstalledFiles::has_hash_of(const std::string& path) const
{
  const auto [first, last] = m_entries.equal_range(path);
  return std::none_of(first, last, [](const auto& entry) { return entry.second.sha256.empty(); });
}

bool InstalledFiles::lists_anything_below(const std::string& directory) const
{
  const auto next = m_entries.lower_bound(directory + "/");
  return next != m_entries.end() && is_within(next->first, directory);
}

Strings InstalledFiles::files_of(const PackageNames& names) const
{
  Strings paths;
  for (const auto& [path, entry] : m_entries) {
    if (names.contains(m_owners[entry.owner].name) && (paths.empty() || paths.back() != path)) {
      paths.push_back(path);
    }
  }
  return paths;
}

Strings edited_files_of(const Host& host, const std::string& prefix, const PackageNames& names)
{
  const InstalledFiles installed(host, prefix);
  Strings edited;
  for (const std::string& path : installed.files_of(names)) {
    const std::string file = path_join(prefix, path);
    const Stamp stamp = entry_at(file);
    if (stamp.exists() && !stamp.is_directory() && !is_bytecode(path)
        && installed.vouching_for(path, file).empty()) {
      edited.push_back(file);
    }
  }
  return edited;
}

bool is_bytecode(std::string_view path)
{
  return path.ends_with(".pyc") && base_name(dir_name(path)) == "__pycache__";
}

std::string source_of(const std::string& path)
{
  return is_bytecode(path) ? path_join(dir_name(dir_name(path)),
                                       std::string(before(base_name(path), ".")) + ".py")
                           : path;
}

} // namespace cuenv
