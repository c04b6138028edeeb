#include "catalog/libraries.hpp"
#include "elf/system.hpp"
#include "observe/observers.hpp"

#include <sys/stat.h>

namespace cuenv {
namespace {

using Limit = CommandEvidence::Limit;

Limit limit_of(Host& host, const std::string& path, const ElfFile& file)
{
  if (file.condition == ElfFile::Condition::unreadable
      || file.condition == ElfFile::Condition::other_class) {
    return Limit::unreadable;
  }
  if (!file.is_sound()) {
    return Limit::none;
  }
  if (file.machine != host_machine() && !host.exists(file.interpreter)) {
    return Limit::other_processor;
  }
  if (file.is_program && file.interpreter.empty()) {
    return Limit::statically_linked;
  }
  if (host.exists(file.interpreter) && !LoaderSystem::of(host, file.interpreter).is_glibc) {
    return Limit::other_loader;
  }
  if ((host.journal().target(path).mode & (S_ISUID | S_ISGID)) != 0) {
    return Limit::setuid;
  }
  const bool links_to_runtime = find_by(file.needed, library_stem, "libcudart") != nullptr;
  const bool has_kernels = !is_pinned(path) && !file.section(".nvFatBinSegment").empty();
  return has_kernels && !links_to_runtime ? Limit::static_cuda_runtime : Limit::none;
}

} // namespace

CommandEvidence observe_command(Host& host, const Command& command)
{
  CommandEvidence evidence{command.kind, command.program, command.executable, command.unverified,
                           command.handoff};
  if (command.executable.empty()) {
    return evidence;
  }
  const auto file = ElfFile::open(host, command.executable);
  evidence.limit = limit_of(host, command.executable, *file);
  evidence.limit_detail = evidence.limit == Limit::other_loader ? file->interpreter : file->problem;
  if (file->condition == ElfFile::Condition::damaged
      || file->condition == ElfFile::Condition::not_elf) {
    evidence.damage = {host.real_path(command.executable), file->problem};
  }
  return evidence;
}

} // namespace cuenv
