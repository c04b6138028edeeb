#include "version/limits.hpp"

#include <doctest/doctest.h>

using namespace cuenv;

namespace {

Limits limits(std::initializer_list<const char*> specifiers)
{
  Limits all;
  for (const char* each : specifiers) {
    all.push_back(Requirement::parse(std::string("x") + each).value());
  }
  return all;
}

} // namespace

TEST_CASE("limits can be met together if any version lies within all of them")
{
  CHECK(can_all_be_met(limits({">=12.1", "<13", "!=12.1"})));
  CHECK(can_all_be_met(limits({">12.1", "<12.2"})));
  CHECK(can_all_be_met(limits({"==9.*", "~=9.3"})));
  CHECK(can_all_be_met(limits({">=2", "<=2"})));
  CHECK(can_all_be_met(limits({"!=1.*", ">=1"})));
  CHECK_FALSE(can_all_be_met(limits({">=2", "<2"})));
  CHECK_FALSE(can_all_be_met(limits({"==12.*", "==13.*"})));
  CHECK_FALSE(can_all_be_met(limits({"==9.1.0.70", "~=9.3"})));
  CHECK_FALSE(can_all_be_met(limits({"==1.*", "!=1.*"})));
}

TEST_CASE("joint clauses leave out what the others imply")
{
  CHECK(joint_clauses(limits({">=13,<14", ">=13.5", "<15"})) == "<14,>=13.5");
  CHECK(joint_clauses(limits({"==9.*", "==9.*"})) == "==9.*");
  CHECK(joint_clauses(limits({">=1", "!=0.5", "!=1.5"})) == ">=1,!=1.5");
  CHECK(joint_clauses(limits({""})).empty());
}
