#include "call.hpp"

#include <array>

#include <openssl/evp.h>

#include "botguard/core/text.hpp"

namespace botguard::gate {
namespace {

/// Empty for any other scheme. The password is not kept.
std::string basic_user(std::string_view authorization) {
  constexpr std::string_view kScheme = "basic ";
  if (!equals_ignoring_case(authorization.substr(0, kScheme.size()), kScheme)) return {};
  std::array<char, 384> plain{};
  const auto coded = trim(authorization.substr(kScheme.size())).substr(0, plain.size() / 3 * 4);
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(plain.data()),
                                   reinterpret_cast<const unsigned char*>(coded.data()),
                                   static_cast<int>(coded.size()));
  const std::string_view credentials{plain.data(), size < 0 ? 0 : static_cast<std::size_t>(size)};
  const auto colon = credentials.find(':');
  return std::string{colon == std::string_view::npos ? "" : credentials.substr(0, colon)};
}

Delivery parse_delivery(std::string_view text) {
  if (text == "deferred") return Delivery::deferred;
  return text == "immediate" ? Delivery::immediate : Delivery::whole;
}

}  // namespace

Call::Call(const http::Head& head, Time now) : request{.at = now, .answered = false} {
  for (const http::Field& field : head.fields) read(field);

  const auto comma = hops_.rfind(',');
  request.peer = Address::parse_endpoint(trim(hops_.substr(comma + 1)));
  if (comma != std::string_view::npos) request.forwarded_for = hops_.substr(0, comma);
  if (request.method.empty()) request.method = head.method;
  request.user = user_;
  complete = !hops_.empty() && !request.target.empty();
}

void Call::read(const http::Field& field) {
  if (field.is("X-Forwarded-For")) {
    if (hops_.empty()) {
      hops_ = field.value;
    } else {
      if (joined_hops_.empty()) joined_hops_ = hops_;
      hops_ = joined_hops_.append(",").append(field.value);
    }
  } else if (field.is("X-Forwarded-Uri")) {
    request.target = field.value;
  } else if (field.is("X-Forwarded-Method")) {
    request.method = field.value;
  } else if (field.is("X-Forwarded-Host")) {
    request.host = field.value;
  } else if (field.is("User-Agent")) {
    request.user_agent = field.value;
  } else if (field.is("Referer")) {
    request.referer = field.value;
  } else if (field.is("Sec-Fetch-Site")) {
    request.fetch_site = field.value;
  } else if (field.is("Authorization")) {
    user_ = basic_user(field.value);
  } else if (field.is("Cookie")) {
    has_cookies = true;
  } else if (field.is("X-Request-ID")) {
    id = field.value;
  } else if (field.is("Botguard-Refusals")) {
    delivery = parse_delivery(field.value);
  }
}

}  // namespace botguard::gate
