#pragma once

#include <type_traits>

namespace cuenv::probe {

// NVIDIA's type as the probe spells it: an enum is an int, and a handle is a void*.
template <typename T>
struct Plain {
  static_assert(!std::is_enum_v<T> || sizeof(T) == sizeof(int));
  using Type = std::conditional_t<std::is_enum_v<T>, int, T>;
};

template <typename T>
struct Plain<T*> {
  using Type = std::conditional_t<std::is_class_v<T>, void*, T*>;
};

template <typename T>
struct Plain<T**> {
  using Type = typename Plain<T*>::Type*;
};

template <typename Result, typename... Parameters>
auto plain(Result (*)(Parameters...)) ->
    typename Plain<Result>::Type (*)(typename Plain<Parameters>::Type...);

} // namespace cuenv::probe
