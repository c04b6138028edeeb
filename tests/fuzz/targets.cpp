// A libFuzzer target for each parser written here. CUENV_FUZZ_TARGET names the one to run.

#include "catalog/libraries.hpp"
#include "catalog/packages.hpp"
#include "catalog/releases.hpp"
#include "cli/node_reports.hpp"
#include "commands/node_comparison.hpp"
#include "elf/fatbin.hpp"
#include "elf/ld_cache.hpp"
#include "elf/symbols.hpp"
#include "fix/undo/record.hpp"
#include "gpu/machine.hpp"
#include "gpu/other_machine.hpp"
#include "gpu/running.hpp"
#include "install/dry_run_output.hpp"
#include "install/managed_project.hpp"
#include "install/mirrors.hpp"
#include "installed_files.hpp"
#include "job/build_files.hpp"
#include "job/job_script.hpp"
#include "job/launchers.hpp"
#include "job/shell_script.hpp"
#include "launch/cache.hpp"
#include "profile/known_profiles.hpp"
#include "python/distributions.hpp"
#include "python/import_statements.hpp"
#include "python/imports.hpp"
#include "python/markers.hpp"
#include "python/metadata.hpp"
#include "python/source_text.hpp"
#include "shell/diff.hpp"
#include "shell/hook.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/driver_stub.hpp"
#include "toolchain/lock.hpp"
#include "toolchain/lock_recovery.hpp"
#include "util/addresses.hpp"
#include "util/error.hpp"
#include "util/toml_edit.hpp"
#include "util/unicode.hpp"

#include <elf.h>

#include <cstdlib>

namespace cuenv {
namespace {

void require(bool holds)
{
  if (!holds) {
    abort();
  }
}

void fuzz_elf(std::string_view input)
{
  const auto file = ElfFile::from_bytes(input);
  file->section(".nv_fatbin");
  const Symbols symbols(*file);
  for (const Import& import : symbols.imports()) {
    symbols.satisfies(import);
  }
  symbols.data_of("f");
  symbols.offers_version("V1");
}

void fuzz_ld_cache(std::string_view input)
{
  const LdCache cache(input, EM_X86_64);
  cache.find("libc.so.6", {{"x86-64-v2"}, {"tls"}, "x86_64"});
  cache.paths_of("lib");
}

void fuzz_fatbin(std::string_view input)
{
  if (const auto containers = read_fatbin(input)) {
    const GpuFit fit = judge_fit(*containers, 86, 84);
    require(fit.without_image + fit.ptx_too_new <= fit.containers);
  }
}

void fuzz_versions(std::string_view input)
{
  const std::string_view first = take_line(input);
  const Version version = Version::parse(input);
  if (const auto spec = VersionSpec::parse(first)) {
    const auto again = VersionSpec::parse(spec->text());
    require(!again || again->admits(version) == spec->admits(version));
    require(!spec->admits(version) || spec->admits_some(version));
    require(is_word(spec->for_installer(), "<>=!,.*"));
  }
  if (const auto requirement = Requirement::parse(first)) {
    requirement->admits(input);
  }
  cuda_of_soname(input);
  component_of(input);
  kernel_module_version(input);
}

void fuzz_python(std::string_view input)
{
  Metadata::parse(input).least_version_of("nvidia-cudnn");
  libraries_in_record(input);
  python_value(input, "cuda");
  string_literals(input);
  statements_in(input, {"a.", "torch.compile"});
  Notebook::parse(input);
  marker_holds(input, {"3.11", "x86_64", "cuda"});
  extras_in(input);
  conda_list(input, "files");
  commands_in_script(input);
  Invocation::parse(split(input, "\n"));
}

void fuzz_caches(std::string_view input)
{
  Host host(FileSystem(), {});
  LaunchCache::decode(host, input, "key");
  ProbeReport::parse(split(input, "\n")).passed();
  libraries_in_maps(input);
}

void fuzz_hook_state(std::string_view input)
{
  const std::string text(input);
  require(from_printable(to_printable(text)) == text);
  if (const auto state = HookState::parse(text)) {
    const auto again = HookState::parse(state->text());
    require(again && again->text() == state->text());
  }
  Environment environment;
  environment.set("PATH", "/a:/b::/c");
  environment.set(k_state_variable, text);
  const Environment undone = undo_changes(environment);
  for (const auto& change : undone.changes()) {
    require(is_variable_name(change.first));
  }
}

void fuzz_project(std::string_view input)
{
  const std::string text(input);
  try {
    if (has(text, "build_id")) {
      Lock::parse(RecoveredLock::from(text, k_lock_file).lock.text(), k_lock_file);
      const std::string written = Lock::parse(text, k_lock_file).text();
      require(Lock::parse(written, k_lock_file).text() == written);
    } else {
      Host host(FileSystem(), {});
      KnownProfiles(host, Project{"/p", {{"/p/cuenv.toml", text}}}).resolve("", {});
    }
  } catch (const Error& error) {
    require(!error.fix().empty());
  }
}

void fuzz_catalog_file(std::string_view input)
{
  try {
    parse_catalog_entry("package", input, "package.toml").for_release({2, 1});
  } catch (const Error& error) {
    require(!error.fix().empty());
  }
}

void fuzz_installers(std::string_view input)
{
  std::map<std::string, std::string> settings;
  read_pip_conf(input, settings);
  versions_in_lock(input);
  for (const Preview format : {Preview::pip, Preview::uv, Preview::conda, Preview::poetry}) {
    read_dry_run(format, input);
  }
  require(!has(with_controls_escaped(without_secrets(input)), "\x1b"));
  require(!is_plain_requirement(input) || (input[0] != '-' && words(input, " /@:;").size() == 1));
}

void fuzz_fix_files(std::string_view input)
{
  const std::string text(input);
  try {
    if (has(text, "subject")) {
      const std::string written = FixRecord::parse(text, "record.toml").text();
      require(FixRecord::parse(written, "record.toml").text() == written);
    } else if (const auto edited = with_toml_key(text, "f", {"profiles", "p"}, "cuda", "12")) {
      require(parse_toml(*edited, "f")["profiles"]["p"]["cuda"].text == "12");
    }
  } catch (const Error& error) {
    require(!error.fix().empty());
  }
}

void fuzz_builds(std::string_view input)
{
  makefile_compiles_cuda(input);
  script_compiles_cuda(input);
  cmake_lists_require_cuda(input);
  setup_has_cuda_extension(input);
  nvcc_in_makefile(input);
  nvcc_in_cmake_cache(input);
  nvcc_in_script(input);
  nvcc_named_in(std::string(input));
  read_host_limits(input);
  Architecture::parse(input);
  require(ElfFile::from_bytes(driver_stub(input))->soname == "libcuda.so.1");
}

void fuzz_machines(std::string_view input)
{
  try {
    const OtherMachine other = input.starts_with('{')
                                   ? OtherMachine::from_report(parse_json(input), "node.json")
                                   : OtherMachine::parse(std::string(input));
    require(other.machine.first_devices().size() <= 1);
  } catch (const Error& error) {
    require(!error.fix().empty());
  }
}

void fuzz_launchers(std::string_view input)
{
  const Strings arguments = split(input, "\n");
  for (const Launcher& launcher : launchers()) {
    const std::optional<LauncherLine> line = LauncherLine::parse(launcher, arguments);
    require(!line || line->command.size() <= arguments.size());
  }
  Environment environment;
  environment.set("A", std::string(input));
  expand_word(input, environment, Unset::is_empty);
  // Below a root that does not exist, no word of the script leads to a file.
  Host host(FileSystem("/dev/null"), {});
  const Command shell{.arguments = {"-c", std::string(input)}, .directory = "/"};
  JobScript::read(host, shell);
}

void fuzz_json(std::string_view input)
{
  require(parse_json(to_json(input)).text == input);
  if (const Value document = parse_json(input); !document.is_null()) {
    require(parse_json(to_json(document)).type == document.type);
  }
  try {
    findings_of(group_nodes(read_node_reports(input, "nodes.json")));
  } catch (const Error& error) {
    require(!error.fix().empty());
  }
}

const std::map<std::string, void (*)(std::string_view)> k_targets{
    {"elf", fuzz_elf},
    {"ld-cache", fuzz_ld_cache},
    {"catalog-file", fuzz_catalog_file},
    {"fatbin", fuzz_fatbin},
    {"versions", fuzz_versions},
    {"python", fuzz_python},
    {"caches", fuzz_caches},
    {"hook-state", fuzz_hook_state},
    {"project", fuzz_project},
    {"builds", fuzz_builds},
    {"installers", fuzz_installers},
    {"fix-files", fuzz_fix_files},
    {"installed-files", fuzz_installed_files},
    {"json", fuzz_json},
    {"machines", fuzz_machines},
    {"launchers", fuzz_launchers}};

} // namespace
} // namespace cuenv

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size)
{
  static const auto target =
      cuenv::k_targets.at(cuenv::Host::of_this_process().environment().text("CUENV_FUZZ_TARGET"));
  target({data, size});

  return 0;
}
