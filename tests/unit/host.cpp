#include "host/host.hpp"
#include "elf/elf_file.hpp"
#include "util/write.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

using namespace cuenv;

namespace {

std::string scratch_directory()
{
  return make_unique_directory(std::filesystem::canonical(std::filesystem::temp_directory_path())
                               / "cuenv-unit-");
}

} // namespace

TEST_CASE("no path leaves a host's root")
{
  const TemporaryTree scratch(scratch_directory());
  const std::string root = scratch.path() + "/image";
  write_file(scratch.path() + "/outside", "outside");
  write_file(root + "/etc/passwd", "inside");
  make_link("/etc", root + "/absolute");
  make_link("../../../etc/passwd", root + "/etc/upward");
  make_link(scratch.path() + "/outside", root + "/escape");
  make_link("/loop", root + "/loop");
  Host host(FileSystem(root), {});

  for (const char* path :
       {"/etc/passwd", "etc/passwd", "/absolute/passwd", "/etc/upward", "/../etc/passwd"}) {
    CHECK(host.read_file(path) == "inside");
    CHECK(host.real_path(path) == "/etc/passwd");
  }
  CHECK_FALSE(host.exists("/escape"));
  CHECK_FALSE(host.exists("/../outside"));
  CHECK_FALSE(host.exists("/absent/../etc/passwd"));
  CHECK(host.journal().target("/etc/passwd/../passwd").error == ENOTDIR);
  CHECK(host.journal().entry("/escape").is_link());
  CHECK(host.journal().target("/loop").error == ELOOP);
  CHECK(host.glob("/absolute", "p*") == Strings{"/absolute/passwd"});
  CHECK(ElfFile::open(host, "/bin/sh")->condition == ElfFile::Condition::unreadable);
}

TEST_CASE("a host remembers what it has seen, and another one does not")
{
  const TemporaryTree scratch(scratch_directory());
  const std::string path = scratch.path() + "/file";
  Host host(FileSystem(), {"A=1"});
  CHECK_FALSE(host.exists(path));
  const std::string seen = host.journal().snapshot().value();
  CHECK(host.journal().still_holds(seen));

  write_file(path, "");
  CHECK_FALSE(host.exists(path));
  CHECK(host.anew().exists(path));
  CHECK_FALSE(host.journal().still_holds(seen));
}

TEST_CASE("a snapshot notices each change in and around a directory that a link leads to")
{
  const TemporaryTree scratch(scratch_directory());
  const std::string& root = scratch.path();
  const Strings files = {"/site/a", "/site/b", "/site/c/d", "/site//e", "/site/f", "/site-2/g"};
  write_file(root + "/other/a", "");
  std::filesystem::create_directory(root + "/real");
  make_link("real", root + "/site");
  for (const std::string& file : files) {
    write_file(root + file, "");
  }
  std::optional<std::string> seen;
  while (!seen) {
    std::this_thread::sleep_for(std::chrono::milliseconds(30)); // fresh files give no snapshot
    Host host(FileSystem(), {});
    for (const std::string& file : files) {
      REQUIRE(host.exists(root + file));
    }
    REQUIRE_FALSE(host.exists(root + "/site/absent"));
    seen = host.journal().snapshot();
  }
  Host later(FileSystem(), {});
  REQUIRE(later.journal().still_holds(*seen));

  for (const char* file : {"/site/c/d", "/site//e", "/site-2/g", "/site/absent"}) {
    SUBCASE(file)
    {
      write_file(root + file, "changed");
      CHECK_FALSE(later.journal().still_holds(*seen));
    }
  }
  for (const char* target : {"other", "nothing"}) {
    SUBCASE(target)
    {
      std::filesystem::remove(root + "/site");
      make_link(target, root + "/site");
      CHECK_FALSE(later.journal().still_holds(*seen));
    }
  }
}

TEST_CASE("a snapshot holds only while every look would give the same answer")
{
  const Strings names{"a", "b", "c"};
  std::mt19937 random(1);
  const auto some_path = [&](size_t most_parts, bool may_go_up) {
    std::string path;
    for (size_t count = 1 + random() % most_parts; count > 0; --count) {
      path =
          path_join(path, may_go_up && random() % 6 == 0 ? ".." : names[random() % names.size()]);
    }
    return path;
  };
  size_t held = 0;
  size_t refused = 0;
  for (int round = 0; round < 40; ++round) {
    const TemporaryTree scratch(scratch_directory());
    const std::string root = scratch.path() + "/1/2/3/4/5/6/7/8"; // no ".." gets out of the scratch
    make_directories(root);
    // Many of these fail, which changes nothing.
    const auto change_something = [&] {
      const std::filesystem::path path = path_join(root, some_path(3, false));
      const std::filesystem::path other = path_join(root, some_path(2, false));
      std::error_code ignored;
      switch (random() % 6) {
      case 0:
        std::ofstream(path) << random();
        break;
      case 1:
        std::filesystem::create_symlink(some_path(2, false), path, ignored);
        break;
      case 2:
        std::filesystem::remove(path, ignored);
        break;
      case 3:
        std::filesystem::rename(path, other, ignored);
        std::filesystem::create_symlink(other, path, ignored);
        break;
      default:
        std::filesystem::create_directories(path, ignored);
      }
    };
    Strings asked(12);
    std::ranges::generate(asked, [&] { return path_join(root, some_path(4, true)); });
    const auto answers_of = [&](Host& host) {
      Strings answers;
      for (size_t index = 0; index < asked.size(); index += 4) {
        append(answers,
               {host.is_file(asked[index]) ? "file" : "other", host.real_path(asked[index + 1]),
                host.read_file(asked[index + 2]).value_or("none"),
                join(host.list_directory(asked[index + 3]), " ")});
      }
      return answers;
    };
    for (int count = 0; count < 20; ++count) {
      change_something();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(30)); // fresh files give no snapshot
    Host first(FileSystem(), {});
    const Strings answers = answers_of(first);
    const std::optional<std::string> seen = first.journal().snapshot();
    for (bool holds = seen.has_value(); holds && held < 100'000; ++held) {
      change_something();
      Host later(FileSystem(), {});
      holds = later.journal().still_holds(*seen);
      CHECK((!holds || answers_of(later) == answers));
      refused += holds ? 0 : 1;
    }
  }
  CHECK(refused > 20);
  CHECK(held > refused * 2);
}

TEST_CASE("a host's journal holds the variables that were asked for")
{
  Host host(FileSystem(), {"AB=0", "A=1", "B=2"});
  CHECK(host.environment().get("A") == "1");
  CHECK_FALSE(host.environment().get("PATH"));
  const std::string seen = host.journal().snapshot().value();
  CHECK(Host(FileSystem(), {"A=1", "B=3"}).journal().still_holds(seen));
  CHECK_FALSE(Host(FileSystem(), {"A=2"}).journal().still_holds(seen));
  CHECK_FALSE(Host(FileSystem(), {"A=1", "PATH="}).journal().still_holds(seen));
}

TEST_CASE("what a wrapper does to one environment can be done to another")
{
  Host host(FileSystem(), {"A=1", "B=2"});
  Environment later = host.environment();
  later.set("C", "3");
  Environment wrapped = host.environment().as_base();
  wrapped.set("A", std::nullopt);
  CHECK(wrapped.rebased_on(later).entries() == Strings{"B=2", "C=3"});
  wrapped.clear();
  wrapped.set("D", "4");
  CHECK(wrapped.rebased_on(later).entries() == Strings{"D=4"});
}
