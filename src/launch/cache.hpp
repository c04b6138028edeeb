#pragma once

#include "gpu/smoke_cache.hpp"
#include "host/host.hpp"

namespace cuenv {

// All that `run` or `check` needs in order to finish.
struct Answer {
  int status = 0;
  std::string text; // fit to show
  std::string program;
  Environment::Changes changes;
  SmokeTicket ticket;
};

// Answers, each kept with the journal of the process that worked it out, and reused only while
// every file and variable in that journal is unchanged.
class LaunchCache {
public:
  // `options` holds whatever else on the command line shapes the answer.
  LaunchCache(Host& host, const Strings& options, const Strings& command);

  // Runs the probe where an answer holds but for the pass of the visible devices.
  std::optional<Answer> find() const;
  // Of the launches of one program that start together, the first gets the turn to work the answer
  // out. The others wait for that and get none, so that they do not queue if it keeps no answer.
  Descriptor take_turn() const;
  // The answer will also serve commands that differ only in their last `unread_words` and beyond.
  void keep(const Answer& answer, size_t unread_words) const;

  // The answer in a cache file's content, if that is for `key` and its journal still holds.
  static std::optional<Answer> decode(Host& host, std::string_view content, std::string_view key);

private:
  // For the commands that start with `count` of these words and go on; without one, for this
  // command.
  std::string key_for(std::optional<size_t> count) const;
  std::optional<Answer> read(const std::string& key) const;

  Host& m_host;
  std::string m_context;
  const Strings& m_command;
};

} // namespace cuenv
