#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "botguard/core/text.hpp"

namespace botguard::http {

struct Field {
  std::string_view name;
  std::string_view value;

  bool is(std::string_view wanted) const {
    return name.size() == wanted.size() && (name == wanted || equals_ignoring_case(name, wanted));
  }
};

/// A request without its body, which is never read. The views last until the handler returns.
struct Head {
  std::string_view method;
  std::string_view target;
  std::vector<Field> fields;

  /// The target without its query.
  std::string_view path() const { return target.substr(0, target.find('?')); }
  /// The last field of that name, in any case. Empty if there is none.
  std::string_view field(std::string_view name) const;
};

struct Response {
  int status = 200;
  /// Whole lines, each ending in CRLF. The server adds Content-Length and Connection.
  std::string fields;
  std::string body;

  /// Neither may hold text from a client.
  Response& with(std::string_view name, std::string_view value);

  /// An answer with a plain-text body.
  static Response text(int status, std::string body);
};

}  // namespace botguard::http
