#include "catalog/cards.hpp"

#include "catalog/files.hpp"
#include "catalog/gpus.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <numeric>
#include <set>

namespace cuenv {
namespace {

constexpr std::string_view k_digits = "0123456789";
constexpr size_t k_longest_name = 128;
constexpr size_t k_most_candidates = 12;

// The lists of words are in lower case.
struct CardTable {
  std::vector<Card> cards;
  Strings ignored;
  Strings prefixes;
  Strings suffixes;
};

CardTable read_card_table()
{
  const Value root = catalog_file("cards");
  CardTable table{.ignored = words(lowercase(root["ignored"].text)),
                  .prefixes = words(lowercase(root["prefixes"].text)),
                  .suffixes = words(lowercase(root["suffixes"].text))};
  for (const Value& row : root["cards"].items) {
    for (const std::string& name : row.texts()) {
      table.cards.push_back({name, undotted(row.key)});
    }
  }
  return table;
}

const CardTable& card_table()
{
  static const CardTable instance = read_card_table();
  return instance;
}

bool is_number(std::string_view word)
{
  return !word.empty() && word.find_first_not_of(k_digits) == std::string_view::npos;
}

// 80gb, the 3g of a MIG slice, and the 40c or 8q of a virtual GPU.
bool is_size(std::string_view word)
{
  const size_t unit = word.find_first_not_of(k_digits);
  return unit > 0 && unit <= 3 && is_one_of(word.substr(unit), {"gb", "g", "c", "q", "e"});
}

void add_word(std::string word, std::set<std::string>& found)
{
  for (const std::string& prefix : card_table().prefixes) {
    if (word.starts_with(prefix) && word != prefix) {
      add_word(prefix, found);
      word.erase(0, prefix.size());
    }
  }
  for (const std::string& suffix : card_table().suffixes) {
    if (word.ends_with(suffix) && word != suffix) {
      add_word(suffix, found);
      word.resize(word.size() - suffix.size());
    }
  }
  if (!contains(card_table().ignored, word) && !is_size(word)) {
    found.insert(std::move(word));
  }
}

// Those that tell cards apart.
std::set<std::string> words_of(std::string_view name)
{
  std::set<std::string> found;
  // A name that was copied from a web page may have no-break spaces.
  const Strings all = words(replace_all(lowercase(name), "\u00a0", " "), " \t-_.,()/");
  for (size_t index = 0; index < all.size(); ++index) {
    if (is_number(all[index]) && index + 1 < all.size() && all[index + 1] == "gb") {
      ++index;
    } else {
      add_word(all[index], found);
    }
  }
  return found;
}

std::optional<Card> by_capability(std::string_view typed)
{
  std::string number = lowercase(typed);
  for (const char* prefix : {"sm_", "sm", "compute_"}) {
    number.erase(0, number.starts_with(prefix) ? std::string_view(prefix).size() : 0);
  }
  const std::string digits = replace_all(number, ".", "");
  if (!is_number(digits) || digits.size() > 3
      || (has(number, ".") && after(number, ".").size() != 1)) {
    return std::nullopt;
  }
  const int capability = static_cast<int>(parse_integer(digits).value_or(0));
  return family_of(capability) ? std::optional(Card{"sm_" + digits, capability}) : std::nullopt;
}

std::string list_of(const std::vector<Card>& candidates)
{
  Strings names;
  for (const Card& card : candidates) {
    names.push_back(sformat("{} ({})", card.name, dotted(card.capability)));
  }
  return summarize(names, k_most_candidates);
}

// Those with a word that is like one of the typed ones, else the commonest.
std::vector<Card> cards_like(const std::set<std::string>& typed)
{
  const auto is_alike = [&](const std::string& word) {
    return !contains(card_table().prefixes, word)
           && std::ranges::any_of(typed, [&](const std::string& other) {
                const bool differs_in_one =
                    word.size() == other.size() && word.size() > 2
                    && std::inner_product(word.begin(), word.end(), other.begin(), 0, std::plus(),
                                          std::not_equal_to())
                           <= 1;
                return differs_in_one || (word.size() > 2 && other.starts_with(word));
              });
  };
  std::vector<Card> alike = filtered(cards(), [&](const Card& card) {
    return std::ranges::any_of(words_of(card.name), is_alike);
  });
  if (alike.empty()) {
    return filtered(cards(), [](const Card& card) {
      return is_one_of(card.name, {"V100", "T4", "A100", "RTX 4090", "H100", "B200"});
    });
  }
  return alike;
}

} // namespace

const std::vector<Card>& cards()
{
  return card_table().cards;
}

Card find_card(std::string_view typed)
{
  constexpr const char* k_other_way =
      "or give the compute capability that `nvidia-smi --query-gpu=compute_cap --format=csv` "
      "shows there, such as 8.6";
  if (const std::optional<Card> card = by_capability(trim(typed))) {
    return *card;
  }
  const std::set<std::string> given = words_of(typed.substr(0, k_longest_name));
  std::vector<Card> candidates;
  for (const Card& card : cards()) {
    const std::set<std::string> own = words_of(card.name);
    if (own == given) {
      return card;
    }
    if (!given.empty() && std::ranges::includes(own, given)) {
      candidates.push_back(card);
    }
  }
  if (candidates.empty()) {
    throw bad_input(sformat("unknown GPU \"{}\"", typed),
                    sformat("name a card such as {}; {}", list_of(cards_like(given)), k_other_way));
  }
  if (std::ranges::count(candidates, candidates[0].capability, &Card::capability)
      < std::ssize(candidates)) {
    throw bad_input(sformat("\"{}\" may be GPUs of several kinds", typed),
                    sformat("name one of {}; {}", list_of(candidates), k_other_way));
  }
  return candidates[0];
}

} // namespace cuenv
