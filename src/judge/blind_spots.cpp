// unverified

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Empty if the model of the loader covers the program.
std::string describe_limit(const CommandEvidence& command)
{
  using Limit = CommandEvidence::Limit;
  const std::string& path = command.executable;
  switch (command.limit) {
  case Limit::none:
    break;
  case Limit::unreadable:
    return sformat("{} cannot be examined: {}", path, command.limit_detail);
  case Limit::other_processor:
    return path + " is built for another processor";
  case Limit::statically_linked:
    return path + " is linked statically, so cuenv cannot choose its libraries";
  case Limit::other_loader:
    return sformat("{} uses the loader {}, which is not glibc's and is not modelled", path,
                   command.limit_detail);
  case Limit::setuid:
    return path + " is setuid or setgid, so the loader may ignore LD_LIBRARY_PATH";
  case Limit::static_cuda_runtime:
    return path
           + " has the CUDA runtime linked in statically, which cuenv cannot replace; build it "
             "with `nvcc -cudart shared`";
  }
  return {};
}

} // namespace

void check_blind_spots(const Evidence& evidence, Faults& faults)
{
  Strings notes = evidence.assumptions;
  if (evidence.command) {
    append(notes, evidence.command->unverified);
    notes.push_back(describe_limit(*evidence.command));
  }
  if (evidence.is(Command::Kind::opaque)) {
    notes.push_back(sformat(
        "what {} starts cannot be known{}", evidence.command->program,
        evidence.python ? sformat("; {} was checked in its place", evidence.python->executable)
                        : ""));
  }
  if (evidence.is(Command::Kind::package_manager)) {
    notes.push_back(evidence.command->program
                    + " manages packages, so neither frameworks nor the GPU were checked");
  }
  if (evidence.python) {
    append(notes, evidence.python->unverified);
  }
  append(notes, evidence.unread);
  for (const AbsentPackage& absent : evidence.absent_packages) {
    if (absent.is_framework && !absent.is_sure_to_be_imported
        && contains(evidence.imported, absent.name)) {
      notes.push_back(
          sformat("the script imports {}, which is not on the search path as far as files show",
                  absent.name));
    }
  }
  for (const Framework& framework : evidence.frameworks) {
    for (const std::string& path : framework.unread_sources) {
      notes.push_back(sformat("{} does not show in the known way which of NVIDIA's wheels {} loads "
                              "first, so `cuenv trace` may find other libraries than these",
                              path, framework.describe()));
    }
  }
  std::erase(notes, "");
  for (const std::string& note : notes) {
    faults.push_back({Code::unverified, Severity::note, note});
  }
  // What is odd about a framework is a warning, so that nobody takes it for checked.
  for (const Framework& framework : evidence.frameworks) {
    for (const std::string& note : framework.unverified) {
      faults.push_back(in_package(evidence, Role::of(framework),
                                  {Code::unverified, Severity::warning, note,
                                   PackageFault{PackageFault::not_understood, framework.name}}));
    }
  }
}

} // namespace cuenv
