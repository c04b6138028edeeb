#pragma once

#include "util/disk.hpp"
#include "util/record.hpp"

#include <span>

// Hundreds of looks at files, written down as the few checks that prove all of them.
//
// Each look is followed along its path, through links, which gives facts about single entries: this
// name is absent, that one is this link, that one is this file. While the facts hold, so do the
// looks. A directory's own stamp changes with its entries, so one look at it proves every fact
// about them. Only the content of a file needs a look of its own.

namespace cuenv {

// How much of a file an answer rests on. Each includes those before it.
enum class Interest {
  identity, // whether it is there, of which type, and which file it is
  stamp,    // a file's content, and anything's mode and owner
  listing,  // a directory's entries
};

struct Look {
  std::string_view path;
  FinalLink final_link;
  Interest interest;
  Stamp stamp;
};

// Nothing if a file was changed so shortly before `started_ns`, when the looks began, that a
// further change might not show.
std::optional<std::string> checks_for(std::span<const Look> looks, int64_t started_ns);

// The stamps that the checks have seen, if all the looks would still give their answers.
std::optional<std::vector<Stamp>> run_checks(std::string_view checks);

} // namespace cuenv
