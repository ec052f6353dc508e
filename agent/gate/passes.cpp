#include "passes.hpp"

#include <random>

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "botguard/core/text.hpp"

namespace botguard::gate {
namespace {

std::uint32_t seconds_of(Time time) {
  return static_cast<std::uint32_t>(time.time_since_epoch() / std::chrono::seconds{1});
}

}  // namespace

Passes::Passes() {
  std::random_device entropy;
  for (std::uint32_t& word : key_) word = entropy();
  prefix_ = fmt::format("botguard_{:06x}=", entropy() >> 8);
}

std::string Passes::issue(const Range& client, Time now) const {
  return prefix_ + signed_value(client, seconds_of(now + kPassLife));
}

bool Passes::honours(std::string_view cookies, const Range& client, Time now) const {
  const auto start = cookies.find(prefix_);
  if (start == std::string_view::npos) return false;
  cookies.remove_prefix(start + prefix_.size());
  const std::string_view value = cookies.substr(0, cookies.find_first_of(";, "));
  const auto expiry = parse_number<std::uint32_t>(value.substr(0, value.find('.')));
  if (!expiry || *expiry <= seconds_of(now)) return false;
  const std::string expected = signed_value(client, *expiry);
  return value.size() == expected.size() &&
         CRYPTO_memcmp(value.data(), expected.data(), value.size()) == 0;
}

std::string Passes::signed_value(const Range& client, std::uint32_t expiry) const {
  const std::array<std::uint64_t, 3> message{client.first().high(), client.first().low(), expiry};
  std::array<std::uint64_t, 4> digest{};
  HMAC(EVP_sha256(), key_.data(), sizeof key_,
       reinterpret_cast<const unsigned char*>(message.data()), sizeof message,
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return fmt::format("{}.{:016x}{:016x}", expiry, digest[0], digest[1]);
}

}  // namespace botguard::gate
