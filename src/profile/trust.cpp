#include "profile/trust.hpp"

#include "host/directories.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/value.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

// Stored records are compared byte for byte, so this text can change only with a migration.
std::string record_of(Host& host, const Project& project)
{
  std::string record =
      sformat("version = 1\ndirectory = {}\n", toml_string(host.real_path(project.directory)));
  for (const ProjectFile& file : project.files) {
    record += sformat("\n[[files]]\nname = {}\npath = {}\ncontent = {}\n",
                      toml_string(base_name(file.path)), toml_string(host.real_path(file.path)),
                      toml_string(file.content));
  }
  return record;
}

} // namespace

std::string trust_record_path(Host& host, const std::string& directory)
{
  const std::string data = data_home(host);
  return data.empty() ? ""
                      : sformat("{}/cuenv/trust/{}.toml", data, digest(host.real_path(directory)));
}

bool is_allowed(Host& host, const Project& project)
{
  return host.read_file(trust_record_path(host, project.directory)) == record_of(host, project);
}

void allow(Host& host, const Project& project)
{
  const std::string path = trust_record_path(host, project.directory);
  if (path.empty()) {
    throw failure("there is no home directory to keep the record in", "set HOME or XDG_DATA_HOME");
  }
  make_private_directory(dir_name(path));
  write_file(path, record_of(host, project), {.is_private = true});
}

bool deny(Host& host, const std::string& directory)
{
  const std::string path = trust_record_path(host, directory);
  const bool was_allowed = host.exists(path);
  if (was_allowed) {
    remove_tree(path);
  }
  return was_allowed;
}

void refuse_strangers(Host& host, const Project& project)
{
  for (const ProjectFile& file : project.files) {
    for (const uint32_t owner :
         {host.journal().entry(file.path).owner, host.journal().target(file.path).owner}) {
      if (owner != geteuid() && owner != 0
          && owner != host.journal().target(host.working_directory()).owner
          && !is_allowed(host, project)) {
        throw bad_input(sformat("{} belongs to another user (uid {})", file.path, owner),
                        "read it, and if you trust it run `cuenv allow`");
      }
    }
  }
}

} // namespace cuenv
