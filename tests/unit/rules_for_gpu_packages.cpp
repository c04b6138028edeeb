// The general rules for GPU packages, and those that the catalog's rows feed.

#include "evidence.hpp"

using namespace cuenv;
using namespace cuenv::test;

namespace {

// Release 1.0 of a package that is built on torch, and that the command imports.
GpuPackage& add_package(Evidence& evidence)
{
  add_framework(evidence);
  evidence.command = {.kind = Command::Kind::python};
  evidence.reached.emplace_back("addon");
  return evidence.packages.emplace_back(GpuPackage{
      .package = {.name = "addon", .version = "1.0"}, .modules = {"addon"}, .framework = "torch"});
}

Requirement requirement(std::string_view text)
{
  return Requirement::parse(text).value_or(Requirement());
}

std::string fix_by(Rule rule, const Evidence& evidence)
{
  return found_by(rule, evidence).at(0).fix.text();
}

} // namespace

TEST_CASE("check_lost_files")
{
  Evidence evidence;
  GpuPackage& package = add_package(evidence);
  CHECK(verdict_of(check_lost_files, evidence) == "");

  SUBCASE("a module weighs as its package is reached")
  {
    package.lost_modules = {{"addon", "addon._C", {"/venv/addon/_C.so"}}};
    CHECK(verdict_of(check_lost_files, evidence) == "error missing-library");
    CHECK(fix_by(check_lost_files, evidence).ends_with("--no-deps addon==1.0`"));
    evidence.reached.clear();
    CHECK(verdict_of(check_lost_files, evidence) == "warning missing-library");
  }
  SUBCASE("an optional module counts only where it is imported by name")
  {
    package.lost_modules = {{"addon", "addon.extra", {"/venv/addon/extra.so"}, true}};
    CHECK(verdict_of(check_lost_files, evidence) == "note missing-library");
    evidence.reached.emplace_back("addon.extra");
    CHECK(verdict_of(check_lost_files, evidence) == "error missing-library");
  }
  SUBCASE("a CUDA library counts where another copy loads in its place")
  {
    package.lost_support_libraries = {"/venv/nvidia/nccl/lib/libnccl.so.2"};
    CHECK(verdict_of(check_lost_files, evidence) == "note missing-library");
    load(start_process(evidence), "/usr/lib/libnccl.so.2");
    CHECK(verdict_of(check_lost_files, evidence) == "warning missing-library");
  }
  SUBCASE("the user's own build and conda's are not replaced by one from an index")
  {
    package.lost_modules = {{"addon", "addon._C", {"/venv/addon/_C.so"}}};
    package.is_from_conda = true;
    CHECK(has(fix_by(check_lost_files, evidence), "again, from where it came"));
    package.source_tree = "/src/addon";
    CHECK(fix_by(check_lost_files, evidence).ends_with("-e /src/addon`"));
  }
}

TEST_CASE("check_package_builds")
{
  Evidence evidence;
  GpuPackage& package = add_package(evidence);
  CHECK(verdict_of(check_package_builds, evidence) == "");

  SUBCASE("it has no build for the framework's CUDA")
  {
    package.missing_build = {.wanted = "libaddon_cuda124.so", .offered = {"11.8", "12.1"}};
    CHECK(verdict_of(check_package_builds, evidence) == "error framework-mismatch");
    CHECK(has(fix_by(check_package_builds, evidence), "that has a build for CUDA 12.4"));
    package.missing_build->variable = "ADDON_CUDA";
    CHECK(fix_by(check_package_builds, evidence) == "unset ADDON_CUDA");
    evidence.profile.gpu = GpuMode::off;
    CHECK(verdict_of(check_package_builds, evidence) == "");
  }
  SUBCASE("it has to share some of CUDA's version with the framework")
  {
    struct Row {
      size_t same_cuda;
      Version cuda;
      bool is_refused;
    };
    for (const Row& row : {Row{1, {12, 1}, false}, Row{1, {13, 0}, true}, Row{2, {12, 1}, true},
                           Row{2, {12}, false}, Row{2, {}, false}}) {
      package.entry.limits = {{.same_cuda = row.same_cuda}};
      package.cuda = row.cuda;
      CHECK(has_error(found_by(check_package_builds, evidence)) == row.is_refused);
    }
  }
  SUBCASE("a limit holds only for what is installed")
  {
    package.entry.limits = {{.requirement = requirement("numpy<2")}};
    CHECK(verdict_of(check_package_builds, evidence) == "");
    evidence.stated_versions["numpy"] = "1.26.4";
    CHECK(verdict_of(check_package_builds, evidence) == "");
    evidence.stated_versions["numpy"] = "2.0.0";
    CHECK(verdict_of(check_package_builds, evidence) == "error package-conflict");
  }
  SUBCASE("a module for another Python counts where it is imported")
  {
    package.stale_modules = {{"addon", "addon._C", {"/venv/addon/_C.cpython-37m.so"}}};
    CHECK(verdict_of(check_package_builds, evidence) == "note framework-mismatch");
    evidence.reached.emplace_back("addon._C");
    CHECK(verdict_of(check_package_builds, evidence) == "error framework-mismatch");
  }
}

TEST_CASE("check_unmet_requirements")
{
  Evidence evidence;
  GpuPackage& package = add_package(evidence);
  CHECK(verdict_of(check_unmet_requirements, evidence) == "");

  SUBCASE("an absent package is a note until it is imported")
  {
    package.unmet_requirements = {{requirement("pool-cu12==25.2"), "", {"pool"}}};
    CHECK(verdict_of(check_unmet_requirements, evidence) == "note package-conflict");
    evidence.reached.emplace_back("pool");
    CHECK(verdict_of(check_unmet_requirements, evidence) == "error package-conflict");
    CHECK(fix_by(check_unmet_requirements, evidence).ends_with("install pool-cu12==25.2`"));
  }
  SUBCASE("another release explains a fault of the package, and only a framework is kept")
  {
    const auto explained = [&](const char* text) {
      package.unmet_requirements = {{requirement(text), "9.9"}};
      Faults faults{{Code::missing_symbol,
                     Severity::error,
                     "a symbol is missing",
                     LaunchFault{LaunchFault::harmful_variable, "OWN_FIX"},
                     {Cause::Kind::build, "addon"}}};
      check_unmet_requirements(evidence, faults);
      const Findings findings = findings_for(context_of(evidence), faults);
      REQUIRE(summary(findings) == "error missing-symbol");
      CHECK(has(findings[0].text(), "but 9.9 is installed"));
      return findings[0].fix.text();
    };
    CHECK(explained("torch==2.0") == "unset OWN_FIX");
    CHECK(explained("pool-cu12==25.2").ends_with("install pool-cu12==25.2`"));
  }
  SUBCASE("the machine's copy of a companion does not pass for the absent wheel's")
  {
    package.unmet_requirements = {{requirement("nvidia-nccl-cu12==2.21.5")}};
    load(start_process(evidence), "/usr/lib/libnccl.so.2", extension_of_torch("addon"));
    evidence.libraries["/usr/lib/libnccl.so.2"].stands_in_for = "addon";
    evidence.absent_wheels["addon"] = {"nvidia-nccl-cu12==2.21.5"};
    CHECK(verdict_of(check_unmet_requirements, evidence) == "warning package-conflict");
    CHECK(shown(context_of(evidence))
              .at(0)
              .fix.text()
              .ends_with("install nvidia-nccl-cu12==2.21.5`"));
  }
}

TEST_CASE("check_missing_tools")
{
  enum class Use { reached, unreached, no_command };
  struct Row {
    Need need;
    Use use;
    const char* verdict;
  };
  for (const Row& row : {Row{Need::required, Use::reached, "error missing-jit-tool"},
                         Row{Need::required, Use::unreached, "note missing-jit-tool"},
                         Row{Need::required, Use::no_command, "warning missing-jit-tool"},
                         Row{Need::wanted, Use::reached, "warning missing-jit-tool"},
                         Row{Need::wanted, Use::no_command, "note missing-jit-tool"},
                         Row{Need::optional, Use::reached, "note missing-jit-tool"}}) {
    Evidence evidence;
    add_package(evidence);
    evidence.missing_tools = {{"addon", {.need = row.need}}};
    if (row.use != Use::reached) {
      evidence.reached.clear();
    }
    if (row.use == Use::no_command) {
      evidence.command.reset();
    }
    CHECK(verdict_of(check_missing_tools, evidence) == row.verdict);
  }

  Evidence evidence;
  add_package(evidence);
  evidence.missing_tools = {{"addon", {.kind = CatalogEntry::Tool::Kind::cuda_headers}}};
  evidence.libraries["/venv/nvrtc/libnvrtc.so.12"].release = {12, 6, 85};
  CHECK(has(fix_by(check_missing_tools, evidence), "nvidia-cuda-runtime-cu12==12.6.*"));
}
