// A program that holds all of the rules and nothing else of cuenv. Its undefined symbols show
// whatever any rule could call in the C library.

#include "judge/judge.hpp"

int main()
{
  return static_cast<int>(cuenv::judge({}).size());
}
