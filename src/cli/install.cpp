#include "commands/install.hpp"
#include "cli/machines.hpp"
#include "cli/report.hpp"
#include "toolchain/store.hpp"
#include "util/format.hpp"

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
    print_message(render_findings(findings, Style(Stream::err), Severity::note, "cuenv: "));
    return k_exit_finding;
  }
  if (what_is_wanted(host, choice) != Wanted::nothing) {
    return std::nullopt;
  }
  print(sformat("nothing to install: profile {} already has {}\n", choice.evidence.profile.name,
                describe(*choice.evidence.toolchain())));
  return k_exit_ok;
}

std::string licence_line(Host&& host, const std::string& root)
{
  Strings copies = host.glob(root, "nvidia_cuda_runtime*.dist-info/[Ll][Ii][Cc]*");
  append(copies, host.glob(root, "*EULA*"));
  return sformat("NVIDIA's licences apply: {}https://docs.nvidia.com/cuda/eula/ and, for cuDNN, "
                 "https://docs.nvidia.com/deeplearning/cudnn/\n",
                 copies.empty() ? "" : copies[0] + ", ");
}

int install_what_is_wanted(Host& host, LaunchRequest request, const Options& options)
{
  const Choice first = choose_toolchain(host, request);
  // Such a key may be the very one that was to ask for something.
  const Findings misplaced = filtered(
      first.findings, [](const Finding& each) { return each.code == Code::misplaced_key; });
  print_message(render_findings(misplaced, Style(Stream::err), Severity::warning, "cuenv: "));
  if (const std::optional<int> status = settled(host, first)) {
    return *status;
  }
  Descriptor turn;
  if (!options.dry_run && !(turn = lock_store(host, IfTaken::give_up))) {
    print_progress("waiting for another install");
    turn = lock_store(host, IfTaken::wait);
  }
  Host locked = host.anew(); // another install may have ended meanwhile
  request.project = Project::find(locked);
  const Choice choice = choose_toolchain(locked, request);
  if (const std::optional<int> status = settled(locked, choice)) {
    return *status;
  }

  if (options.dry_run) {
    const Provision provision = plan_provision(locked, choice, options.from);
    for (const std::string& warning : provision.warnings) {
      print_progress("warning: " + warning);
    }
    for (const Strings& command : install_commands(provision.recipe, provision.installers,
                                                   store_directory(locked) + "/.partial-XXXXXX")) {
      print(shell_words(command) + "\n");
    }
    return k_exit_ok;
  }
  const auto on_installed = [&](const std::string& root, Wanted what) {
    print(sformat("installed {} ({})\n{}", root, human_size(disk_usage(root)),
                  what == Wanted::host_compiler ? "" : licence_line(host.anew(), root)));
  };
  install_all_that_is_wanted(host, request,
                             {.report = print_progress, .on_installed = on_installed});

  Host installed = host.anew();
  const Choice after = choose_toolchain(installed, request);
  if (const Toolchain* toolchain = after.evidence.toolchain()) {
    print(sformat("profile {} now uses {}\n", after.evidence.profile.name, describe(*toolchain)));
  }
  const Findings& findings = after.findings;
  print_message(render_findings(findings, Style(Stream::err), Severity::warning, "cuenv: "));
  return status_of(findings);
}

// What is still wrong with the GPUs and the drivers of the machines that were named.
int report_misfits(const Host& world, const LaunchRequest& request)
{
  Host host = world.anew();
  const Findings findings =
      filtered(findings_on_all(check_on_each(host, request)), [](const Finding& finding) {
        return finding.code == Code::unsupported_gpu || finding.code == Code::driver_too_old;
      });
  print_message(render_findings(findings, Style(Stream::err), Severity::warning, "cuenv: "));
  return status_of(findings);
}

} // namespace

int command_install(Host& host, const Options& options)
{
  Host target = with_store(host, options.store);
  LaunchRequest request = request_from(target, options);
  request.may_lack_python = true;
  const int status = install_what_is_wanted(target, request, options);
  if (status != k_exit_ok || options.dry_run) {
    return status;
  }
  if (!options.store.empty() && !contains(store_directories(host), store_directory(target))) {
    print(sformat("users find it once XDG_DATA_DIRS holds {}\n",
                  dir_name(dir_name(store_directory(target)))));
  }
  return request.machines.empty() ? status : report_misfits(target, request);
}

} // namespace cuenv
