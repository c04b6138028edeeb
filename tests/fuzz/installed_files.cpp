#include "installed_files.hpp"

#include "fix/undo/installed_files.hpp"
#include "host/directories.hpp"
#include "install/installers.hpp"
#include "install/managed_project.hpp"
#include "install/mirrors.hpp"
#include "install/project_requirements.hpp"
#include "job/environments.hpp"
#include "job/image.hpp"
#include "job/launchers.hpp"
#include "python/conda_prefix.hpp"
#include "python/distributions.hpp"
#include "python/owners.hpp"
#include "toolchain/compiler.hpp"
#include "util/write.hpp"

#include <fcntl.h>

#include <cstdlib>

namespace cuenv {
namespace {

constexpr std::string_view k_site = "/p/.venv/lib/python3.11/site-packages/";

// A virtual environment, a conda prefix and an image, in which many names lead to one input file.
class Root {
public:
  Root() : m_tree(make_unique_directory(scratch_prefix()))
  {
    for (const char* path : {"/conda/bin/python", "/conda/lib/python3.11/os.py", "/bin/a",
                             "/src/a/__init__.py", "/input"}) {
      write_file(at(path), "", {.executable = true, .durable = false});
    }
    write_file(at("/p/.venv/pyvenv.cfg"), "home = /conda/bin\n", {.durable = false});
    for (const char* path : {"/p/.venv/bin/python", "/other/bin/python"}) {
      make_link("/conda/bin/python", at(path));
    }
    for (const char* name :
         {"a.pth", "__editable___a_finder.py", "a-1.dist-info/METADATA", "a-1.dist-info/RECORD",
          "a-1.dist-info/direct_url.json", "b-1.dist-info/RECORD", "b-1.dist-info/top_level.txt"}) {
      make_link("/input", at(std::string(k_site) + name));
    }
    for (const char* path :
         {"/other/pyvenv.cfg", "/p/uv.lock", "/p/requirements.txt", "/p/pyproject.toml",
          "/pyproject.toml", "/conda/conda-meta/a-1-0.json", "/conda/conda-meta/history",
          "/home/.condarc", "/home/.conda/environments.txt",
          "/.singularity.d/env/90-environment.sh"}) {
      make_link("/input", at(path));
    }
  }

  const std::string& path() const { return m_tree.path(); }

  void fill(std::string_view input) const
  {
    const Descriptor file(open(at("/input").c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    if (!file || !write_all(file.get(), input)) {
      abort();
    }
  }

private:
  static std::string scratch_prefix()
  {
    Host host = Host::of_this_process();
    return private_directory(host, "cuenv-fuzz") + "-";
  }

  std::string at(const std::string& inside) const { return path() + inside; }

  TemporaryTree m_tree;
};

} // namespace

void fuzz_installed_files(std::string_view input)
{
  static const Root root;
  root.fill(input);
  Host host(FileSystem(root.path()), {"HOME=/home", "PATH=/bin"});
  const Environment environment = host.environment();

  for (const char* executable : {"/p/.venv/bin/python", "/other/bin/python"}) {
    const Python python = Python::at(host, executable, {}, environment, "/p");
    native_distributions(host, python);
    const Owners owners(host, python);
    for (const Package& package : python.distributions) {
      owners.modules_of(package);
      owners.first_change_in(package);
    }
  }
  project_requirements(host, "/p");
  managed_project_of(host, environment, "/p/.venv");
  has_uv_mirrors(host, environment, uv_settings_of_project(host));
  CondaPrefix::at(host, "/conda");
  for (const char* prefix : {"/p/.venv", "/conda"}) {
    own_builds_of(host, prefix);
    InstalledFiles(host, prefix).files_of({"a", "conda:a"});
  }
  find_conda(host, environment, "/conda");
  conda_environment_named(host, "conda", "conda", environment);
  release_of_nvcc(host, "/input");
  for (const auto& [name, arguments] :
       {std::pair("sbatch", Strings{"/input"}), {"mpirun", Strings{"--hostfile", "/input", "a"}}}) {
    Command command{.arguments = arguments, .environment = environment, .directory = "/"};
    follow_launcher(host, *launcher_named(name), name, command);
  }
  Host outside = Host::of_this_process();
  Image::at(outside, root.path(), environment);
}

} // namespace cuenv
