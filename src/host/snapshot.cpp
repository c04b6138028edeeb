#include "host/snapshot.hpp"

#include "host/file_system.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <map>
#include <ranges>

namespace cuenv {
namespace {

// The kinds of check. Each has a path, an interest and a stamp.
constexpr std::string_view k_entry = "e";
constexpr std::string_view k_target = "t";
constexpr std::string_view k_base = "b"; // later paths below it are looked up from there
// These two are short cuts. Where one fails, the checks that it carries decide in its place.
constexpr std::string_view k_same_entries = "s"; // of a directory
constexpr std::string_view k_no_links = "n";     // anywhere in the path of a directory

// The part of a stamp that an interest covers. Only its times tell one link from the next.
Stamp relevant(Stamp stamp, Interest interest)
{
  if (interest == Interest::identity && !stamp.is_link()) {
    return {.device = stamp.device,
            .inode = stamp.inode,
            .mode = stamp.mode & S_IFMT,
            .error = stamp.error};
  }
  if (stamp.is_directory() && interest != Interest::listing) {
    stamp.size = 0;
    stamp.modified_ns = 0;
    stamp.changed_ns = 0;
  }
  return stamp;
}

// One entry of a directory, at a path that has no link above it.
struct Fact {
  Stamp stamp;
  std::string link;                 // where it points
  std::optional<Interest> interest; // none: paths only lead through it
  bool is_proven = false;           // by a check that has been written
  std::vector<std::pair<const std::string, Fact>*> entries;
};

// Where the kernel's walk along a path ends.
struct End {
  Fact* fact = nullptr;
  bool is_early = false; // names are left, and this is no directory
};

class Prover {
public:
  explicit Prover(int64_t started_ns) : m_started_ns(started_ns)
  {
    m_facts["/"] = {.stamp = stamp_now("/"), .is_proven = true};
  }

  void add(const Look& look)
  {
    if (look.path.empty()) {
      return; // that never names a file
    }
    const auto [fact, is_early] = follow(look.path, look.final_link);
    const bool is_below_file = fact && is_early && fact->stamp.exists();
    const Stamp found = is_below_file ? Stamp{.error = ENOTDIR} : fact ? fact->stamp : Stamp();
    if (fact && relevant(found, look.interest) == relevant(look.stamp, look.interest)) {
      note_interest(*fact, is_below_file ? Interest::identity : look.interest);
    } else {
      write_check(m_checks, look.final_link == FinalLink::kept ? k_entry : k_target, look.path,
                  look.interest, look.stamp);
    }
  }

  // The map has each directory before its entries, so both passes go upward.
  std::optional<std::string> finish() &&
  {
    if (const std::string base = busiest_directory(); base.size() > 1) {
      write_check(m_checks, k_base, base, Interest::identity, {});
    }
    for (auto& [path, fact] : m_facts | std::views::reverse) {
      prove_with_entries(path, fact);
    }
    for (auto& [path, fact] : m_facts | std::views::reverse) {
      if (fact.interest && !fact.is_proven) {
        prove_alone(path, fact);
      }
    }
    return m_is_settled ? std::optional(m_checks.bytes()) : std::nullopt;
  }

private:
  static void note_interest(Fact& fact, Interest interest)
  {
    fact.interest = std::max(fact.interest.value_or(interest), interest);
  }

  Fact& fact_at(const std::string& directory, const std::string& path)
  {
    const auto [at, is_new] = m_facts.try_emplace(path);
    if (is_new) {
      at->second.stamp = stamp_now(path, FinalLink::kept);
      at->second.link = at->second.stamp.is_link() ? link_text(path) : "";
      m_facts.at(directory).entries.push_back(&*at);
    }
    return at->second;
  }

  const std::string& working_directory()
  {
    if (char buffer[PATH_MAX]; m_working_directory.empty() && getcwd(buffer, sizeof(buffer))) {
      m_working_directory = buffer;
    }
    return m_working_directory;
  }

  // It gives no fact where none can stand for the look: the kernel's own directories change without
  // a trace, and an error may have many causes.
  End follow(std::string_view path, FinalLink final_link)
  {
    End early_end;
    const auto look = [&](const std::string& next, bool is_last) -> std::optional<std::string> {
      if (next == "/proc" || next == "/sys") {
        return std::nullopt;
      }
      Fact& fact = fact_at(dir_name(next), next);
      if (fact.stamp.is_link() && (!is_last || final_link == FinalLink::followed)) {
        note_interest(fact, Interest::identity);
        return fact.link;
      }
      if (fact.stamp.is_directory()) {
        return "";
      }
      early_end = {fact.stamp.error == ENOENT || fact.stamp.exists() ? &fact : nullptr, !is_last};
      return std::nullopt;
    };
    const std::optional<std::string> directory = walk_path(
        "/", path_join(path.starts_with('/') ? "" : working_directory(), path), look,
        [&](const std::string& left) { note_interest(m_facts.at(left), Interest::identity); });
    return directory ? End{&m_facts.at(*directory)} : early_end;
  }

  // File times advance in ticks, so a file changed twice within one tick keeps its stamp. A change
  // to a directory's entries sets both of its times, so there one old time is enough.
  bool is_settled(const Stamp& stamp) const
  {
    constexpr int64_t k_second = 1'000'000'000;
    const int64_t tick = stamp.changed_ns % k_second == 0 ? 2 * k_second : k_second / 50;
    return stamp.changed_ns < m_started_ns - tick
           || (stamp.is_directory() && stamp.modified_ns < m_started_ns - tick);
  }

  void write_check(RecordWriter& out, std::string_view kind, std::string_view path,
                   Interest interest, const Stamp& stamp, std::string_view carried = "")
  {
    const Stamp part = relevant(stamp, interest);
    m_is_settled = m_is_settled && is_settled(part);
    out.text(kind).text(path).number(static_cast<int>(interest)).text(part.bytes()).text(carried);
  }

  // Most of a Python job's files lie in one site directory. Looking them up from there saves the
  // kernel a walk down from the root for each, which pays for two more calls once they are many.
  std::string busiest_directory() const
  {
    constexpr size_t k_many = 200;
    std::vector<std::string_view> files;
    for (const auto& [path, fact] : m_facts) {
      if (fact.interest > Interest::identity && fact.stamp.exists()) {
        files.emplace_back(path);
      }
    }
    std::string_view busiest;
    const size_t half = files.size() / 2;
    for (size_t index = 0; files.size() >= k_many && index + half < files.size(); ++index) {
      const std::string_view shared(files[index].begin(),
                                    std::ranges::mismatch(files[index], files[index + half]).in1);
      if (const size_t length = shared.rfind('/'); length > busiest.size()) {
        busiest = shared.substr(0, length);
      }
    }
    return std::string(busiest);
  }

  void prove(RecordWriter& out, const std::string& path, Fact& fact)
  {
    write_check(out, k_entry, path, fact.interest.value_or(Interest::identity), fact.stamp);
    fact.is_proven = true;
  }

  void prove_with_entries(const std::string& path, Fact& fact)
  {
    const auto is_open = [](const auto* entry) {
      return entry->second.interest && !entry->second.is_proven;
    };
    const auto open_entries = std::ranges::count_if(fact.entries, is_open);
    if (fact.interest == Interest::listing && fact.stamp.is_directory()) {
      prove(m_checks, path, fact);
      for (auto* entry : fact.entries) {
        entry->second.is_proven = true;
      }
    } else if (open_entries + (fact.interest ? 1 : 0) >= 2 && is_settled(fact.stamp)) {
      // A job that writes its results beside its script must not cost the next one its answer.
      RecordWriter one_by_one;
      prove(one_by_one, path, fact);
      for (auto* entry : fact.entries | std::views::filter(is_open)) {
        prove(one_by_one, entry->first, entry->second);
      }
      write_check(m_checks, k_same_entries, path, Interest::listing, fact.stamp,
                  one_by_one.bytes());
    } else if (fact.interest > Interest::identity && fact.stamp.exists()) {
      prove(m_checks, path, fact);
    }
  }

  void prove_alone(const std::string& path, Fact& fact)
  {
    if (!fact.stamp.is_directory()) {
      prove(m_checks, path, fact);
      return;
    }
    RecordWriter one_by_one;
    for (const std::string& ancestor : ancestors(path)) {
      if (Fact& above = m_facts.at(ancestor); above.interest && !above.is_proven) {
        prove(one_by_one, ancestor, above);
      }
    }
    write_check(m_checks, k_no_links, path, Interest::identity, {}, one_by_one.bytes());
  }

  int64_t m_started_ns;
  std::string m_working_directory; // empty until it is asked for
  std::map<std::string, Fact> m_facts;
  RecordWriter m_checks;
  bool m_is_settled = true;
};

class Checker {
public:
  bool all_hold(std::string_view checks, bool has_short_cuts)
  {
    RecordReader in(checks);
    while (in.more()) {
      const std::string_view kind = in.text();
      m_path = in.text();
      const auto interest = static_cast<Interest>(in.number());
      const std::string_view expected = in.text();
      const std::string_view carried = in.text();
      if (!holds(kind, interest, expected)
          && !(has_short_cuts && !carried.empty() && all_hold(carried, false))) {
        return false;
      }
    }
    return in.ok();
  }

  std::vector<Stamp> seen() && { return std::move(m_seen); }

private:
  bool holds(std::string_view kind, Interest interest, std::string_view expected)
  {
    if (kind == k_base) {
      m_base = open_for_lookups(m_path);
      m_base_path = m_path + "/";
      return true;
    }
    if (kind == k_no_links) {
      return is_directory_without_links(m_path);
    }
    const FinalLink final_link = kind == k_target ? FinalLink::followed : FinalLink::kept;
    const bool is_below_base = m_base && kind != k_target && m_path.starts_with(m_base_path);
    m_seen.push_back(is_below_base
                         ? stamp_below(m_base.get(), &m_path[m_base_path.size()], final_link)
                         : stamp_now(m_path, final_link));
    return relevant(m_seen.back(), interest).bytes() == expected;
  }

  std::string m_path; // of the present check
  Descriptor m_base;
  std::string m_base_path;
  std::vector<Stamp> m_seen;
};

} // namespace

std::optional<std::string> checks_for(std::span<const Look> looks, int64_t started_ns)
{
  Prover prover(started_ns);
  for (const Look& look : looks) {
    prover.add(look);
  }
  return std::move(prover).finish();
}

std::optional<std::vector<Stamp>> run_checks(std::string_view checks)
{
  Checker checker;
  return checker.all_hold(checks, true) ? std::optional(std::move(checker).seen()) : std::nullopt;
}

} // namespace cuenv
