// The rules about what an import does: as Python has shown it, and as NumPy would have it.

#include "evidence.hpp"

using namespace cuenv;
using namespace cuenv::test;

TEST_CASE("check_imports")
{
  Evidence evidence;
  add_framework(evidence);
  CHECK(verdict_of(check_imports, evidence) == "");
  evidence.tried = {.working = {{{"torch"}}}};
  CHECK(verdict_of(check_imports, evidence) == "");

  evidence.tried->failures = {{.import = {{"reader"}}, .what = "OSError", .chain = {"reader"}}};
  ImportFailure& failure = evidence.tried->failures[0];
  CHECK(verdict_of(check_imports, evidence) == "error import-failed");
  failure.import.need = Need::wanted;
  CHECK(verdict_of(check_imports, evidence) == "warning import-failed");
  failure.import.need = Need::optional;
  CHECK(verdict_of(check_imports, evidence) == "note import-failed");
  failure.import.need = Need::required;
  failure.lacks_driver = true;
  CHECK(verdict_of(check_imports, evidence) == "note unverified");
}

TEST_CASE("what a real import does outranks what was foretold")
{
  Fault foretold{Code::package_conflict, Severity::error, "it will fail"};
  foretold.package = foretold.failing_import = "reader";

  Faults faults{foretold};
  check_imports({.tried = TriedImports{.working = {{{"reader"}}}}}, faults);
  CHECK_FALSE(has_error(faults));

  foretold.severity = Severity::warning;
  faults = {foretold};
  const ImportFailure failure{.import = {{"reader"}}, .what = "OSError", .chain = {"reader"}};
  check_imports({.tried = TriedImports{.failures = {failure}}}, faults);
  REQUIRE(faults.size() == 2);
  CHECK(faults[0].severity == Severity::error);
  CHECK(faults[1].is_symptom);
  CHECK(faults[1].cause == faults[0].cause);
}

TEST_CASE("check_numpy")
{
  Evidence evidence;
  add_framework(evidence);
  evidence.reached.emplace_back("faiss");
  evidence.python->distributions = {{.name = "numpy", .version = "2.1.0"}};
  load(start_process(evidence), "/venv/faiss/_swig.so", {.module = "faiss", .package = "faiss"});
  CHECK(verdict_of(check_numpy, evidence) == "");
  evidence.old_numpy_modules = {{.file = {0, 1}}};
  CHECK(verdict_of(check_numpy, evidence) == "warning package-conflict");
  evidence.old_numpy_modules[0].is_sure_to_load = true;
  CHECK(verdict_of(check_numpy, evidence) == "error package-conflict");
}
