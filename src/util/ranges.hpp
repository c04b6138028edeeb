#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

// The standard's algorithms, and the common loops for which C++20 has no single call. Each function
// that is given here may also be a pointer to a member.

namespace cuenv {

// What `convert` makes of each item.
auto mapped(const auto& items, const auto& convert)
{
  std::vector<std::decay_t<decltype(std::invoke(convert, *std::begin(items)))>> results;
  for (const auto& item : items) {
    results.push_back(std::invoke(convert, item));
  }
  return results;
}

// The items of which `holds` is true.
template <typename Item>
std::vector<Item> filtered(std::vector<Item> items, const auto& holds)
{
  std::erase_if(items, std::not_fn(holds));
  return items;
}

// The first item of which `holds` is true; null if there is none.
auto* find_where(std::ranges::borrowed_range auto&& items, const auto& holds)
{
  const auto found = std::ranges::find_if(items, holds);
  return found == std::ranges::end(items) ? nullptr : &*found;
}

// The first item whose `member` equals `value`; null if there is none.
auto* find_by(std::ranges::borrowed_range auto&& items, const auto& member, const auto& value)
{
  return find_where(items, [&](const auto& item) { return std::invoke(member, item) == value; });
}

template <typename Item>
void append(std::vector<Item>& items, std::type_identity_t<std::vector<Item>> more)
{
  std::ranges::move(more, std::back_inserter(items));
}

// The value of an enumeration at the place of `name` among its names.
template <typename Enum>
std::optional<Enum> enum_named(const auto& names, std::string_view name)
{
  const auto found = std::ranges::find(names, name);
  return found == std::end(names) ? std::nullopt
                                  : std::optional(static_cast<Enum>(found - std::begin(names)));
}

} // namespace cuenv
