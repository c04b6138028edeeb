#pragma once

#include <string>
#include <string_view>

namespace cuenv {

// A SHA-256, which the tools spell in two ways.
class Sha256 {
public:
  explicit Sha256(std::string_view content);

  // As conda writes it.
  std::string hex() const;
  // As a wheel's RECORD and Poetry write it: safe in an address, and without padding.
  std::string base64() const;

private:
  unsigned char m_bytes[32]{};
};

} // namespace cuenv
