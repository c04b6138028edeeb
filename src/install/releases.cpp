#include "install/releases.hpp"

#include "install/driver.hpp"
#include "util/format.hpp"
#include "util/write.hpp"
#include "version/requirement.hpp"

#include <chrono>

namespace cuenv {
namespace {

constexpr size_t k_most_series = 80;
constexpr int k_longest_download_seconds = 3600;

// To tell what a source package requires, an installer would run its setup.py.
constexpr const char* k_wheels_only = "--only-binary=:all:";

// 2.6 for 2.6.1, and 0.0.36 for itself.
Version series_of_release(const std::string& version)
{
  const Version release = PackageVersion::parse(version).value_or(PackageVersion()).release;
  return release.first(release[0] == 0 && release[1] == 0 ? 3 : 2);
}

// For a text that starts with a date, as in 2026-01-22T15:41:36Z.
std::optional<int64_t> day_in(std::string_view text)
{
  const Version date = Version::parse(replace_all(before(text, "T"), "-", "."));
  const auto day = std::chrono::year(date[0]) / date[1] / date[2];
  return date.size() == 3 && day.ok()
             ? std::optional(std::chrono::sys_days(day).time_since_epoch().count())
             : std::nullopt;
}

} // namespace

ReleaseIndex::ReleaseIndex(Host& host, const Environment& environment, PackageTool tool,
                           std::string scratch)
    : m_host(host),
      m_tool(std::move(tool)),
      m_environment(environment_for(host, {.tool = m_tool}, environment)),
      m_scratch(std::move(scratch))
{
}

// uv has no command that lists releases, but its lock for one package names the release and its
// date.
std::optional<PublishedRelease> ReleaseIndex::newest(const std::string& requirement)
{
  const std::string path = m_scratch + "/requirement.txt";
  write_file(path, requirement + "\n", {.durable = false});
  Strings argv = m_tool.with({"pip", "compile", path, "--python", m_tool.python, "--no-deps",
                              k_wheels_only, "--format=pylock.toml"});
  append(argv, m_tool.mirrors.options());
  const Exit exit = ask_installer(m_host, argv, m_environment);
  const std::string version(before(after(exit.output, "\nversion = \""), "\""));
  if (!exit.ok() || !PackageVersion::parse(version)) {
    return std::nullopt;
  }
  // A wheel may have been built again months after its release.
  PublishedRelease release{version};
  for (std::string_view rest = exit.output; !(rest = after(rest, "upload-time = ")).empty();) {
    release.day = release.day ? std::min(release.day, day_in(rest)) : day_in(rest);
  }
  return release;
}

Strings ReleaseIndex::versions_by_pip(const std::string& name)
{
  const Exit exit =
      ask_installer(m_host, m_tool.with({"index", "versions", k_wheels_only, name}), m_environment);
  return words(before(after(exit.output, "Available versions:"), "\n"), ", \r");
}

const std::vector<PublishedRelease>& ReleaseIndex::releases_of(const std::string& name,
                                                               const std::string& installed)
{
  const auto [known, is_new] = m_releases.try_emplace(name);
  std::vector<PublishedRelease>& releases = known->second;
  if (!is_new) {
    return releases;
  }
  const Strings all = m_tool.is_uv() ? Strings() : versions_by_pip(name);
  const auto newest_of = [&](const std::string& limit) -> std::optional<PublishedRelease> {
    const std::optional<Requirement> wanted = Requirement::parse(name + limit);
    const std::string* listed = find_where(
        all, [&](const std::string& each) { return wanted && wanted->admits(each) == true; });
    return m_tool.is_uv() ? newest(name + limit)
           : listed       ? std::optional(PublishedRelease{*listed})
                          : std::nullopt;
  };
  const std::string own(before(installed, "+"));
  for (auto each = newest_of(""); each && releases.size() < k_most_series;) {
    releases.push_back(*each);
    const Version series = series_of_release(each->version);
    const auto version = PackageVersion::parse(each->version);
    const auto own_version = PackageVersion::parse(own);
    const bool is_before_own = version && own_version && series == series_of_release(own)
                               && version->compare(*own_version) >= 0;
    each = newest_of("<" + (is_before_own ? own : series.text()));
  }
  return releases;
}

std::optional<int64_t> ReleaseIndex::day_of(const std::string& name, const std::string& version)
{
  const auto release =
      m_tool.is_uv() ? newest(sformat("{}=={}", name, before(version, "+"))) : std::nullopt;
  return release ? release->day : std::nullopt;
}

bool ReleaseIndex::unpack(const Strings& releases, const std::string& directory)
{
  Strings argv = ChangePackages{.install = releases, .tool = m_tool}.bare_commands()[0].argv;
  append(argv, {"--no-deps", k_wheels_only, "--target", directory});
  append(argv, m_tool.is_uv() ? Strings() : Strings{"--no-compile"});
  return ask_installer(m_host, argv, m_environment, k_longest_download_seconds).ok();
}

} // namespace cuenv
