#pragma once

#include "fix/findings.hpp"
#include "judge/judge.hpp"
#include "judge/rules.hpp"

#include <doctest/doctest.h>

// Evidence for the tests of the rules, made of values alone.

namespace cuenv::test {

// What one rule finds, in a form that reads well in an assertion: "error missing-library, …".
inline std::string summary(const Findings& findings)
{
  Strings parts;
  for (const Finding& finding : findings) {
    parts.push_back(
        join({std::string(name_of(finding.severity)), std::string(name_of(finding.code))}, " "));
  }
  return join(parts, ", ");
}

using Rule = void (*)(const Evidence&, Faults&);

inline FixContext context_of(const Evidence& evidence)
{
  return {.evidence = evidence, .install_arguments = {evidence.profile.name}};
}

// Each fault that one rule finds, with its own fix.
inline Findings found_by(Rule rule, const FixContext& context)
{
  Faults faults;
  rule(context.evidence, faults);
  Findings findings;
  for (const Fault& fault : faults) {
    findings.push_back({fault, own_fix_for(context, fault)});
  }
  return findings;
}

inline Findings found_by(Rule rule, const Evidence& evidence)
{
  return found_by(rule, context_of(evidence));
}

// What the user is shown.
inline Findings shown(const FixContext& context, Scope scope = Scope::all)
{
  return findings_for(context, judge(context.evidence, scope));
}

inline std::string verdict_of(Rule rule, const Evidence& evidence)
{
  return summary(found_by(rule, evidence));
}

// A process that has started /app/program.
inline Simulation& start_process(Evidence& evidence)
{
  return evidence.simulations.emplace_back(Simulation{
      .closure = {.objects = {{.path = "/app/program", .real_path = "/app/program", .request = 0}},
                  .requests = {{.name = "/app/program", .load = 0, .object = 0, .via = Via::path}},
                  .loads = {{.root = 0}}},
      .roles = {Role()}});
}

// A dlopen by the program that finds nothing.
inline Request& ask(Simulation& process, const std::string& name, const Role& role = {})
{
  Closure& closure = process.closure;
  process.roles.push_back(role);
  closure.loads.push_back({.root = closure.requests.size()});
  return closure.requests.emplace_back(
      Request{.name = name, .requester = 0, .load = closure.loads.size() - 1});
}

// A dlopen by the program that finds `path`, whose name is also its soname.
inline Object& load(Simulation& process, const std::string& path, const Role& role = {},
                    Via via = Via::library_path)
{
  Closure& closure = process.closure;
  Request& request = ask(process, base_name(path), role);
  request.object = closure.objects.size();
  request.via = via;
  return closure.objects.emplace_back(Object{.path = path,
                                             .real_path = path,
                                             .soname = base_name(path),
                                             .request = closure.requests.size() - 1});
}

// A framework for CUDA 12.4 in /venv, which the command imports.
inline Framework& add_framework(Evidence& evidence, const std::string& name = "torch")
{
  evidence.python = Python{.executable = "/venv/bin/python"};
  evidence.reached.push_back(name);
  return evidence.frameworks.emplace_back(Framework{.name = name,
                                                    .title = name,
                                                    .directory = "/venv/" + name,
                                                    .cuda = {12, 4},
                                                    .gpu_package = name});
}

inline Role extension_of_torch(const std::string& name)
{
  return {.module = name, .package = name, .framework = "torch", .is_extension = true};
}

// A toolchain in /kit.
inline Toolchain& add_toolchain(Evidence& evidence, const Version& cuda = {12, 4, 127})
{
  evidence.toolchain_files.has_all_that_is_needed = true;
  return evidence.selection.toolchain.emplace(Toolchain{.cuda = {.root = "/kit", .version = cuda}});
}

inline void pin_cuda(Evidence& evidence, const char* spec)
{
  evidence.profile.file = "/project/cuenv.toml";
  evidence.profile.cuda = evidence.selection.pin.cuda = VersionSpec::parse(spec);
}

} // namespace cuenv::test
