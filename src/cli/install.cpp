#include "provision/install.hpp"
#include "cli/report.hpp"
#include "toolchain/store.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

std::string describe(const Toolchain& toolchain)
{
  return toolchain.cuda.describe()
         + (toolchain.cudnn ? ", with " + toolchain.cudnn->describe() : "");
}

// The exit status, if there is nothing for an install to do.
std::optional<int> settled(Host& host, const Choice& choice)
{
  if (const Findings findings = drift_beyond_install(host, choice); !findings.empty()) {
    print_message(render_findings(findings, Palette(Stream::err), Severity::note, "cuenv: "));
    return k_exit_finding;
  }
  if (!is_provided(host, choice)) {
    return std::nullopt;
  }
  print(sformat("nothing to install: profile {} already has {}\n", choice.evidence.profile.name,
                describe(*choice.evidence.toolchain())));
  return k_exit_ok;
}

std::string licence_line(Host& host, const std::string& root)
{
  Strings copies = host.glob(root, "nvidia_cuda_runtime*.dist-info/[Ll][Ii][Cc]*");
  append(copies, host.glob(root, "*EULA*"));
  return sformat("NVIDIA's licences apply: {}https://docs.nvidia.com/cuda/eula/ and, for cuDNN, "
                 "https://docs.nvidia.com/deeplearning/cudnn/\n",
                 copies.empty() ? "" : copies[0] + ", ");
}

} // namespace

int command_install(Host& host, const Options& options)
{
  LaunchRequest request = request_from(host, options);
  request.may_lack_python = true;
  if (const std::optional<int> status = settled(host, choose_toolchain(host, request))) {
    return *status;
  }
  Descriptor turn;
  if (!options.dry_run && !(turn = lock_store(host, IfTaken::give_up))) {
    print_message("cuenv: waiting for another install\n");
    turn = lock_store(host, IfTaken::wait);
  }
  Host locked = host.anew(); // another install may have ended meanwhile
  request.project = Project::find(locked);
  const Choice choice = choose_toolchain(locked, request);
  if (const std::optional<int> status = settled(locked, choice)) {
    return *status;
  }

  const Provision provision = plan_provision(locked, choice, options.from);
  for (const std::string& warning : provision.warnings) {
    print_message(sformat("cuenv: warning: {}\n", warning));
  }
  if (options.dry_run) {
    for (const Strings& command : install_commands(provision.recipe, provision.installers,
                                                   store_directory(locked) + "/.partial-XXXXXX")) {
      print(shell_words(command) + "\n");
    }
    return k_exit_ok;
  }
  print_message(sformat("cuenv: installing CUDA {} for profile {} into {}\n",
                        provision.recipe.cuda.text(), choice.evidence.profile.name,
                        store_directory(locked)));
  const std::string root = carry_out(locked, provision, choice);
  print(sformat("installed {} ({})\n{}", root, human_size(disk_usage(root)),
                licence_line(locked, root)));

  Host installed = host.anew();
  const Choice after = choose_toolchain(installed, request);
  if (const Toolchain* toolchain = after.evidence.toolchain()) {
    print(sformat("profile {} now uses {}\n", after.evidence.profile.name, describe(*toolchain)));
  }
  const Findings& findings = after.findings;
  print_message(render_findings(findings, Palette(Stream::err), Severity::warning, "cuenv: "));
  return status_of(findings);
}

} // namespace cuenv
