#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "botguard/core/file.hpp"
#include "botguard/core/result.hpp"

struct ssl_st;

namespace botguard::fleet {

/// A connected socket, with or without TLS. It never blocks.
class Stream {
 public:
  struct TlsCloser {
    void operator()(ssl_st* tls) const;
  };
  using Tls = std::unique_ptr<ssl_st, TlsCloser>;

  Stream(UniqueFd socket, Tls tls) : socket_{std::move(socket)}, tls_{std::move(tls)} {}

  /// How many bytes were moved: 0 where that would have meant waiting.
  Result<std::size_t> read(std::span<char> into);
  Result<std::size_t> write(std::string_view bytes);
  int fd() const { return socket_.get(); }

 private:
  Result<std::size_t> tls_outcome(int returned);

  UniqueFd socket_;
  Tls tls_;
};

/// The first reason in this thread's queue of OpenSSL errors, which it empties.
std::string tls_reason();

}  // namespace botguard::fleet
