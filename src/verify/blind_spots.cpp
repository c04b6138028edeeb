// unverified

#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/fixes.hpp"
#include "verify/rules.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace cuenv {
namespace {

// Why the loader's model does not cover the program; empty if it does.
std::string limit_of(Host& host, const std::string& path)
{
  const auto file = ElfFile::open(host, path);
  if (file->condition == ElfFile::Condition::unreadable
      || file->condition == ElfFile::Condition::other_class) {
    return sformat("{} cannot be examined: {}", path, file->problem);
  }
  if (!file->is_sound()) {
    return {};
  }
  if (file->machine != host_machine() && !host.exists(file->interpreter)) {
    return path + " is built for another processor";
  }
  if (file->is_program && file->interpreter.empty()) {
    return path + " is linked statically, so no pin governs it";
  }
  if (host.exists(file->interpreter) && !LoaderSystem::of(host, file->interpreter).is_glibc) {
    return sformat("{} uses the loader {}, which is not glibc's and is not modelled", path,
                   file->interpreter);
  }
  if ((host.journal().target(path).mode & (S_ISUID | S_ISGID)) != 0) {
    return path + " is setuid or setgid, so the loader may ignore LD_LIBRARY_PATH and the pin";
  }
  const bool links_to_runtime =
      std::any_of(file->needed.begin(), file->needed.end(),
                  [](const std::string& name) { return library_stem(name) == "libcudart"; });
  if (!links_to_runtime && !is_pinned(path) && !file->section(".nvFatBinSegment").empty()) {
    return path
           + " has the CUDA runtime linked in statically, which no pin governs; build it with "
             "`nvcc -cudart shared`";
  }
  return {};
}

} // namespace

void check_blind_spots(const Facts& facts, Findings& findings)
{
  Host& host = *facts.host;
  const Target& target = facts.target;
  Strings notes = target.command ? target.command->unverified : Strings();
  if (target.command && !target.command->executable.empty()) {
    notes.push_back(limit_of(host, target.command->executable));
  }
  if (target.is(Command::Kind::opaque)) {
    notes.push_back(sformat(
        "what {} starts cannot be known{}", target.command->program,
        target.python ? sformat("; {} was checked in its place", target.python->executable) : ""));
  }
  if (target.is(Command::Kind::repair)) {
    notes.push_back(target.command->program
                    + " manages packages, so neither frameworks nor the GPU were checked");
  }
  if (target.python) {
    append(notes, target.python->unverified);
  }
  for (const std::string& name : framework_names()) {
    const auto is_named = [&](const Framework& framework) { return framework.name == name; };
    if (contains(target.imports.modules, name)
        && std::none_of(target.frameworks.begin(), target.frameworks.end(), is_named)) {
      notes.push_back(sformat(
          "the script imports {}, which is not on the search path as far as files show", name));
    }
  }
  std::erase(notes, "");
  for (const std::string& note : notes) {
    findings.push_back({Code::unverified, Severity::note, note});
  }
  // What is odd about a framework is a warning, so that nobody takes it for checked.
  for (const Framework& framework : target.frameworks) {
    for (const std::string& note : framework.unverified) {
      findings.push_back(in_package(
          facts, Role::of(framework),
          {Code::unverified, Severity::warning, note,
           Fix::by_hand("see what really loads with `cuenv trace`")
               .noting(sformat("if the installation is damaged, run `{}`",
                               shell_words(pip_install(
                                   facts, {"--force-reinstall", framework.gpu_package}))))}));
    }
  }
}

} // namespace cuenv
