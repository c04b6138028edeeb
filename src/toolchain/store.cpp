#include "toolchain/store.hpp"

#include "elf/elf_file.hpp"
#include "host/directories.hpp"
#include "util/error.hpp"
#include "util/file_lock.hpp"
#include "util/format.hpp"
#include "util/value.hpp"

#include <fcntl.h>

#include <cstdio>

namespace cuenv {
namespace {

constexpr const char* k_manifest = "cuenv-toolchain.toml";
constexpr const char* k_below_data = "/cuenv/toolchains";
constexpr const char* k_store_variable = "CUENV_NAMED_STORE"; // only `with_store` sets it
constexpr const char* k_partial = ".partial-";

// Whether `fresh` has every build that is still sound in `old`, so that replacing it loses nothing.
bool is_superseded(Host& host, const std::string& old, const std::string& fresh)
{
  FileMap offered;
  for (const Installation& part : installations_at(host, fresh, Source::store)) {
    offered.insert(part.libraries.begin(), part.libraries.end());
  }
  for (const Installation& part : installations_at(host, old, Source::store)) {
    for (const auto& [name, path] : part.libraries) {
      if (ElfFile::open(host, path)->is_sound()
          && !(offered.contains(name) && is_same_build(host, offered[name], path))) {
        return false;
      }
    }
  }
  return host.is_file(path_join(old, k_manifest));
}

std::string name_within(Host& host, const std::string& store, const std::string& root)
{
  if (store.empty() || !host.is_directory(store)) {
    return {};
  }
  const std::string real_store = host.real_path(store);
  const std::string real = host.real_path(root);
  return is_within(real, real_store) && real != real_store
             ? std::string(before(real.substr(real_store.size() + 1), "/"))
             : "";
}

// Whatever the administrator's umask, users have to get through the directories that lead there.
void make_site_store(const std::string& path)
{
  const Strings above = ancestors(path);
  const auto is_there = [](const std::string& each) { return stamp_now(each).exists(); };
  const auto first_there = std::ranges::find_if(above, is_there);
  make_directories(path);
  if (first_there != above.begin()) {
    open_to_all(*std::prev(first_there));
  }
}

} // namespace

Host with_store(Host& host, const std::string& data_directory)
{
  if (data_directory.empty()) {
    return host.anew();
  }
  // Whoever has seen a store's path may well name all of it.
  std::string path = host.absolute_path(data_directory);
  path = path.ends_with(k_below_data) ? path : path + k_below_data;
  return host.with_variable(k_store_variable, path);
}

bool is_store_named(Host& host)
{
  return !host.environment().text(k_store_variable).empty();
}

std::string store_directory(Host& host)
{
  if (is_store_named(host)) {
    return host.environment().text(k_store_variable);
  }
  const std::string data = data_home(host);
  return data.empty() ? "" : data + k_below_data;
}

Strings store_directories(Host& host)
{
  Strings stores{store_directory(host)};
  for (const std::string& data : is_store_named(host) ? Strings() : site_data_directories(host)) {
    append_unique(stores, data + k_below_data);
  }
  std::erase(stores, "");
  return stores;
}

Strings entries_of_store(Host& host)
{
  Strings entries;
  for (const std::string& store : store_directories(host)) {
    append(entries, host.glob(store, "*"));
  }
  return entries;
}

Strings stored_toolchains(Host& host)
{
  const std::string store = store_directory(host);
  Strings names;
  for (const std::string& path : store.empty() ? Strings() : host.glob(store, "*")) {
    if (host.journal().entry(path).is_directory() && host.is_file(path_join(path, k_manifest))) {
      names.push_back(base_name(path));
    }
  }
  return names;
}

std::string stored_toolchain_of(Host& host, const std::string& root)
{
  for (const std::string& store : store_directories(host)) {
    if (const std::string name = name_within(host, store, root); !name.empty()) {
      return path_join(store, name);
    }
  }
  return {};
}

std::string stored_name_of(Host& host, const std::string& root)
{
  return name_within(host, store_directory(host), root);
}

Descriptor lock_store(Host& host, IfTaken if_taken)
{
  if (store_directory(host).empty()) {
    throw failure("there is no home directory to keep toolchains in", "set HOME or XDG_DATA_HOME");
  }
  if (is_store_named(host)) {
    make_site_store(store_directory(host));
  }
  const std::string path = store_directory(host) + "/.lock";
  return if_taken == IfTaken::wait ? expect_lock(path, "another install") : lock_file(path, {});
}

uint64_t sweep_store(Host& host)
{
  uint64_t freed = 0;
  for (const std::string& name : list_directory_now(store_directory(host))) {
    if (const std::string path = path_join(store_directory(host), name);
        name.starts_with(k_partial)) {
      freed += disk_usage(path);
      // A straggler of the installer's may still be writing there.
      const TemporaryTree remains(path);
    }
  }
  return freed;
}

std::string make_staging_directory(Host& host)
{
  return make_unique_directory(path_join(store_directory(host), k_partial));
}

std::string commit_to_store(Host& host, const std::string& staged, const std::string& name,
                            const FileMap& checksums)
{
  std::string manifest =
      "# Installed by cuenv. `cuenv uninstall` removes this directory.\nversion = 1\n\n[sha256]\n";
  for (const auto& [wheel, checksum] : checksums) {
    manifest += sformat("{} = {}\n", toml_key(wheel), toml_string(checksum));
  }
  write_file(path_join(staged, k_manifest), manifest);
  if (is_store_named(host)) {
    open_to_all(staged);
  }
  // The name must not reach the disk before the files do.
  const Descriptor directory(open(staged.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory || syncfs(directory.get()) != 0) {
    throw_cannot("write", staged);
  }

  std::string path = path_join(store_directory(host), name);
  for (int copy = 2; host.journal().entry(path).exists(); ++copy) {
    if (is_superseded(host, path, staged)) {
      remove_from_store(host, base_name(path));
      break;
    }
    path = sformat("{}/{}-{}", store_directory(host), name, copy);
  }
  if (rename(staged.c_str(), path.c_str()) != 0) {
    throw_cannot("create", path);
  }

  return path;
}

void remove_from_store(Host& host, const std::string& name)
{
  // It stops being a toolchain in one step, however far the removal gets.
  const std::string path = path_join(store_directory(host), name);
  const std::string aside = make_staging_directory(host);
  if (rename(path.c_str(), aside.c_str()) != 0) {
    throw_cannot("remove", path);
  }
  remove_tree(aside);
}

std::string recorded_checksum(Host& host, const std::string& root, const std::string& wheel)
{
  const std::string toolchain = stored_toolchain_of(host, root);
  const std::string manifest = path_join(toolchain, k_manifest);
  return toolchain.empty() || !host.is_file(manifest)
             ? ""
             : parse_toml(read_toml_text(host, manifest), manifest)["sha256"][wheel].text;
}

} // namespace cuenv
