#include "install/package_change.hpp"

#include "util/addresses.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace cuenv {
namespace {

using Commands = std::vector<PackageCommand>;

void add_option(Strings& options, const char* name, const Strings& addresses)
{
  if (std::ranges::none_of(addresses, may_hold_secret)) {
    for (const std::string& address : addresses) {
      options.push_back(sformat("{}={}", name, address));
    }
  }
}

Strings joined(Strings first, const Strings& second)
{
  append(first, second);
  return first;
}

Commands wheel_commands(const ChangePackages& change)
{
  const PackageTool& tool = change.tool;
  const bool is_uv = tool.is_uv();
  const auto start = [&](const char* verb) {
    return tool.with(is_uv ? Strings{"pip", verb, "--python", tool.python} : Strings{verb});
  };
  Strings install = joined(start("install"), tool.mirrors.options());
  // Any user can read a program's arguments.
  if (!change.index.empty() && !may_hold_secret(change.index)) {
    append(install, {"--extra-index-url", change.index});
  }

  const Preview preview = is_uv ? Preview::uv : Preview::pip;
  Commands commands;
  if (!change.remove.empty()) {
    commands.push_back(
        {joined(joined(start("uninstall"), is_uv ? Strings() : Strings{"-y"}), change.remove)});
  }
  if (!change.reinstall.empty()) {
    Strings again = joined(install, {"--force-reinstall", "--no-deps"});
    if (is_uv && change.skips_cache) {
      again.emplace_back("--no-cache");
    }
    commands.push_back({joined(again, change.reinstall), preview, /*installs_wheels=*/true});
  }
  if (!change.install.empty()) {
    commands.push_back({joined(install, change.install), preview, /*installs_wheels=*/true});
  }
  return commands;
}

// The words that go before conda's own name.
Strings settings_for_conda(const ChangePackages& change)
{
  Strings settings;
  if (!change.tool.assumed_cuda.empty()) {
    settings.push_back("CONDA_OVERRIDE_CUDA=" + change.tool.assumed_cuda);
  }
  if (change.skips_cache && !change.tool.spare_cache.empty()) {
    settings.push_back("CONDA_PKGS_DIRS=" + change.tool.spare_cache);
  }
  return settings.empty() ? settings : joined({"env"}, settings);
}

Commands conda_commands(const ChangePackages& change)
{
  const PackageTool& tool = change.tool;
  const auto start = [&](const char* verb) {
    return joined(joined(settings_for_conda(change), tool.program),
                  {verb, "--yes", "--prefix", tool.prefix});
  };
  Strings install = start("install");
  for (const std::string& channel : tool.channels) {
    append(install, {"--channel", channel});
  }
  const Strings anew = tool.cannot_reinstall ? change.reinstall : Strings();
  Commands commands;
  if (const Strings names = joined(change.remove, mapped(anew, name_in)); !names.empty()) {
    commands.push_back({joined(joined(start("remove"), {"--force"}), names)});
  }
  // conda solves for the whole prefix each time, so what is absent has to come first.
  if (const Strings wanted = joined(change.install, anew); !wanted.empty()) {
    commands.push_back({joined(install, wanted), Preview::conda});
  }
  if (anew != change.reinstall) {
    commands.push_back(
        {joined(joined(install, {"--force-reinstall"}), change.reinstall), Preview::conda});
  }
  return commands;
}

// What a manager has no command for. It leaves the versions as they are locked, or takes out what
// is no longer wanted, so the next sync keeps it.
Commands commands_beside_manager(const ChangePackages& change, const Strings& reinstall)
{
  ChangePackages rest = change;
  rest.reinstall = reinstall;
  rest.install.clear();
  return rest.bare_commands();
}

Commands uv_project_commands(const ChangePackages& change)
{
  const auto start = [&](const char* verb) {
    return Strings{"uv", verb, "--project", change.manager.directory};
  };
  Commands commands = commands_beside_manager(change, {});
  if (!change.undeclare.empty()) {
    commands.push_back({joined(joined(start("remove"), {"--no-sync"}), change.undeclare)});
  }
  if (!change.is_locked) {
    commands.push_back({joined(start("add"), change.install)});
  }
  if (!change.reinstall.empty() || (change.is_locked && !change.install.empty())) {
    Strings sync = joined(start("sync"), {"--frozen", "--inexact"});
    for (const std::string& name : mapped(change.reinstall, name_in)) {
      append(sync, {"--reinstall-package", name});
    }
    if (change.skips_cache) {
      sync.emplace_back("--no-cache");
    }
    commands.push_back({sync, Preview::uv});
  }
  return commands;
}

Commands poetry_commands(const ChangePackages& change)
{
  const auto start = [&](const char* verb) {
    return Strings{"poetry", "--directory", change.manager.directory, verb};
  };
  Commands commands = commands_beside_manager(change, change.reinstall);
  if (!change.undeclare.empty()) {
    commands.push_back({joined(joined(start("remove"), {"--lock"}), change.undeclare)});
  }
  if (!change.install.empty()) {
    commands.push_back({change.is_locked ? joined(start("install"), {"--no-root"})
                                         : joined(start("add"), change.install),
                        Preview::poetry});
  }
  return commands;
}

// pixi itself takes out what its lock does not list.
Commands pixi_commands(const ChangePackages& change)
{
  const Manager& manager = change.manager;
  const auto start = [&](const char* verb) {
    return Strings{"pixi", verb, "--manifest-path", manager.manifest};
  };
  const Strings source =
      change.tool.kind == PackageTool::Kind::conda ? Strings() : Strings{"--pypi"};
  const Strings environment{"--environment", manager.environment};
  Commands commands;
  if (!change.undeclare.empty()) {
    commands.push_back({joined(joined(start("remove"), source), change.undeclare)});
  }
  if (!change.is_locked) {
    commands.push_back({joined(joined(start("add"), source), change.install)});
  }
  // `install` trusts a note that the environment is up to date, and `reinstall` does not.
  const Strings again = joined(change.reinstall, change.is_locked ? change.install : Strings());
  commands.push_back({joined(joined(start(again.empty() ? "install" : "reinstall"), environment),
                             mapped(again, name_in))});
  return commands;
}

} // namespace

std::string package_in(std::string_view requirement)
{
  return normalize_package_name(name_in(requirement));
}

bool Mirrors::is_set() const
{
  return has_no_index || !index.empty() || !extra_indexes.empty() || !find_links.empty()
         || !proxy.empty();
}

bool Mirrors::has_unnamed_secret() const
{
  return (may_hold_secret(index) && !contains(set_by_variables, "PIP_INDEX_URL"))
         || (std::ranges::any_of(extra_indexes, may_hold_secret)
             && !contains(set_by_variables, "PIP_EXTRA_INDEX_URL"))
         || std::ranges::any_of(find_links, may_hold_secret);
}

Strings Mirrors::options() const
{
  Strings options = has_no_index ? Strings{"--no-index"} : Strings();
  if (!has_no_index) {
    add_option(options, "--index-url", words(index));
    add_option(options, "--extra-index-url", extra_indexes);
  }
  if (!has_no_index && !extra_indexes.empty()) {
    options.emplace_back("--index-strategy=unsafe-best-match"); // which is what pip does
  }
  add_option(options, "--find-links", find_links);
  add_option(options, "--trusted-host", trusted_hosts);
  return options;
}

std::map<std::string, std::string> Mirrors::variables() const
{
  std::map<std::string, std::string> variables;
  if (may_hold_secret(index)) {
    variables["UV_INDEX_URL"] = index;
  }
  if (std::ranges::any_of(extra_indexes, may_hold_secret)) {
    variables["UV_EXTRA_INDEX_URL"] = join(extra_indexes, " ");
  }
  if (std::ranges::any_of(find_links, may_hold_secret)) {
    variables["UV_FIND_LINKS"] = join(find_links, ",");
  }
  if (!proxy.empty()) {
    variables["HTTP_PROXY"] = variables["HTTPS_PROXY"] = proxy;
  }
  if (!certificates.empty()) {
    variables["SSL_CERT_FILE"] = certificates;
  }
  return variables;
}

Strings PackageTool::with(const Strings& arguments) const
{
  return joined(program, arguments);
}

std::string Manager::program() const
{
  constexpr const char* k_programs[] = {"", "uv", "poetry", "pixi"};
  return k_programs[static_cast<size_t>(kind)];
}

Strings Manager::files() const
{
  return kind == Kind::none ? Strings()
                            : Strings{manifest, path_join(directory, program() + ".lock")};
}

std::vector<PackageCommand> ChangePackages::commands() const
{
  switch (manager.kind) {
  case Manager::Kind::uv:
    return uv_project_commands(*this);
  case Manager::Kind::poetry:
    return poetry_commands(*this);
  case Manager::Kind::pixi:
    return pixi_commands(*this);
  case Manager::Kind::none:
    break;
  }
  return bare_commands();
}

std::vector<Strings> ChangePackages::commands_to_show() const
{
  std::string settings;
  for (const std::string& pips : tool.mirrors.set_by_variables) {
    if (const std::string uvs = replace_all(pips, "PIP_", "UV_");
        tool.mirrors.variables().contains(uvs)) {
      settings += sformat("{}=\"${}\" ", uvs, pips);
    }
  }
  const std::string option =
      may_hold_secret(index)
          ? sformat(" --extra-index-url \"${{CUENV_TORCH_INDEX%/}}/{}\"", base_name(index))
          : "";
  std::vector<Strings> shown;
  for (const PackageCommand& command : commands()) {
    const bool needs_shell = command.installs_wheels && (!settings.empty() || !option.empty());
    shown.push_back(needs_shell ? Strings{"sh", "-c", settings + shell_words(command.argv) + option}
                                : command.argv);
  }
  return shown;
}

std::vector<PackageCommand> ChangePackages::bare_commands() const
{
  return tool.kind == PackageTool::Kind::conda ? conda_commands(*this) : wheel_commands(*this);
}

} // namespace cuenv
