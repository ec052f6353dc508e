#include "botguard/http/message.hpp"

namespace botguard::http {

std::string_view Head::field(std::string_view name) const {
  for (auto each = fields.rbegin(); each != fields.rend(); ++each) {
    if (each->is(name)) return each->value;
  }
  return {};
}

Response& Response::with(std::string_view name, std::string_view value) {
  fields.append(name).append(": ").append(value).append("\r\n");
  return *this;
}

Response Response::text(int status, std::string body) {
  return {status, "Content-Type: text/plain; charset=utf-8\r\n", std::move(body)};
}

}  // namespace botguard::http
