#include "evidence.hpp"

using namespace cuenv;
using namespace cuenv::test;

TEST_CASE("a fix's text is rendered from its actions")
{
  const Fix fix = Fix::by_running({"pip", "uninstall", "a"})
                      .then(RunCommand{{"pip", "install", "b<2"}})
                      .then(SetProfileKey{"cuda", "13"})
                      .then(ByHand{Manual::machine, "reboot"})
                      .noting("or wait");
  CHECK(fix.text()
        == "run `pip uninstall a && pip install 'b<2'`, then set cuda = \"13\" in the profile, "
           "then reboot; or wait");
  CHECK(Fix().text().empty());
}

TEST_CASE("findings with one cause become one")
{
  const Cause wheel{Cause::Kind::files, "nvidia-cublas"};
  const Findings merged = merge_by_cause({
      {{Code::smoke_failed, Severity::error, "symptom", {}, wheel, true},
       Fix::by_hand(Manual::build, "guess")},
      {{Code::damaged_library, Severity::warning, "cause", {}, wheel},
       Fix::by_hand(Manual::build, "mend")},
      {{Code::unverified, Severity::note, "note", {}, wheel}},
      {{Code::damaged_library,
        Severity::warning,
        "other",
        {},
        {Cause::Kind::files, "nvidia-cufft"}}},
      {{Code::gpu_busy, Severity::warning, "first"}},
      {{Code::gpu_busy, Severity::warning, "second"}},
  });
  CHECK(summary(merged)
        == "error damaged-library, warning damaged-library, warning gpu-busy, warning gpu-busy, "
           "note unverified");
  CHECK(merged[0].text() == "cause\nalso smoke-failed: symptom");
  CHECK(merged[0].fix.text() == "mend");
}

TEST_CASE("judge keeps to its scope, and to what the profile ignores")
{
  Evidence evidence{.visible_devices = "", .shadows = {{"/lib", "/lib", {"libz.so.1"}}}};
  CHECK(summary(shown({evidence}, Scope::toolchain)) == "");
  CHECK(summary(shown({evidence}, Scope::probe)) == "error gpu-hidden");
  CHECK(summary(shown({evidence})) == "error gpu-hidden, warning shadowed-library");
  evidence.profile.ignore = {"gpu-hidden"};
  CHECK(summary(shown({evidence})) == "warning shadowed-library, note gpu-hidden");
}
