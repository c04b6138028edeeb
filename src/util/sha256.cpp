#include "util/sha256.hpp"

#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>

namespace cuenv {

Sha256::Sha256(std::string_view content)
{
  crypto_hash_sha256(m_bytes, reinterpret_cast<const unsigned char*>(content.data()),
                     content.size());
}

std::string Sha256::hex() const
{
  char text[2 * sizeof(m_bytes) + 1];
  return sodium_bin2hex(text, sizeof(text), m_bytes, sizeof(m_bytes));
}

std::string Sha256::base64() const
{
  char text[2 * sizeof(m_bytes)];
  return sodium_bin2base64(text, sizeof(text), m_bytes, sizeof(m_bytes),
                           sodium_base64_VARIANT_URLSAFE_NO_PADDING);
}

} // namespace cuenv
