#include "fix/plan.hpp"

#include <doctest/doctest.h>

using namespace cuenv;

namespace {

Fix by_pip(ChangePackages change)
{
  change.tool = {.program = {"pip"}, .prefix = "/env"};
  return Fix::by(std::move(change));
}

std::string text_of(const Steps& steps)
{
  return Fix{steps.actions()}.text();
}

} // namespace

TEST_CASE("the changes to one environment become one, after the profile's and before the lock's")
{
  Steps steps;
  CHECK(steps.add(by_pip({.install = {"a==1"}}).then(UpdateLock{"p"})));
  CHECK(steps.add(by_pip({.remove = {"c"}, .install = {"b==2", "a==1"}})));
  CHECK(steps.add(Fix::by_setting("cuda", "12")));
  CHECK(text_of(steps)
        == "set cuda = \"12\" in the profile, then run `pip uninstall -y c && pip install a==1 "
           "b==2 && cuenv lock p`");
}

TEST_CASE("no part of a fix is taken if it is at odds with an earlier one")
{
  Steps steps;
  steps.add(by_pip({.install = {"a==1"}}).then(Fix::by_setting("cuda", "12")));
  const std::string earlier = text_of(steps);
  CHECK_FALSE(steps.add(by_pip({.install = {"b==1", "a>=2"}})));
  CHECK_FALSE(steps.add(by_pip({.remove = {"a"}})));
  CHECK_FALSE(steps.add(by_pip({.install = {"b==1"}}).then(Fix::by_setting("cuda", "13"))));
  CHECK(text_of(steps) == earlier);
}

TEST_CASE("a package that becomes another release is not mended first")
{
  Steps steps;
  steps.add(by_pip({.reinstall = {"a==1"}}));
  steps.add(by_pip({.install = {"a==2"}}));
  CHECK(text_of(steps) == "run `pip install a==2`");
}

TEST_CASE("what follows a step by hand is left to the person too")
{
  Steps steps;
  CHECK_FALSE(steps.add(Fix::by_asking("reboot").then(by_pip({.install = {"a==1"}}))));
  CHECK(steps.actions().empty());
}

TEST_CASE("a plain requirement cannot be taken for an option, a file or an address")
{
  for (const char* plain : {"torch==2.14.1+cu126", "jax[cuda12]==0.10.2", "cudnn>=9,<9.11",
                            "pytorch==2.10.0=*cuda*", "llama.cpp"}) {
    CHECK_MESSAGE(is_plain_requirement(plain), plain);
  }
  for (const char* other : {"", "-e", "--index-url=x", ".", "../a", "a b", "a@https://b", "a.whl",
                            "a.TAR.GZ", "a.zip[b]", "a;b", "a\n-b", "channel::a"}) {
    CHECK_MESSAGE(!is_plain_requirement(other), other);
  }
}
