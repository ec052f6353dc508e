#include "stream.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace botguard::fleet {
namespace {

Error closed() {
  return {"it closed the connection; check that it runs, and whether it needs rediss://"};
}

Result<std::size_t> plain_outcome(ssize_t returned) {
  if (returned > 0) return static_cast<std::size_t>(returned);
  if (returned == 0 || errno == ECONNRESET || errno == EPIPE) return closed();
  if (errno == EAGAIN || errno == EINTR) return std::size_t{0};
  return system_failure("the connection broke", errno, "check the network");
}

}  // namespace

void Stream::TlsCloser::operator()(ssl_st* tls) const { SSL_free(tls); }

Result<std::size_t> Stream::read(std::span<char> into) {
  if (!tls_) return plain_outcome(recv(fd(), into.data(), into.size(), 0));
  ERR_clear_error();
  return tls_outcome(SSL_read(tls_.get(), into.data(), static_cast<int>(into.size())));
}

Result<std::size_t> Stream::write(std::string_view bytes) {
  if (!tls_) return plain_outcome(send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
  ERR_clear_error();
  return tls_outcome(SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

Result<std::size_t> Stream::tls_outcome(int returned) {
  if (returned > 0) return static_cast<std::size_t>(returned);
  const int cause = SSL_get_error(tls_.get(), returned);
  if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE) return std::size_t{0};
  // In TLS 1.3 a server turns a client's certificate down only after the handshake.
  const std::string reason = cause == SSL_ERROR_SSL ? tls_reason() : "it closed the connection";
  return Error{reason + "; check that it runs, and whether it needs cert_file and key_file"};
}

std::string tls_reason() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_GET_LIB(code) == ERR_LIB_SYS)
    return std::generic_category().message(ERR_GET_REASON(code));
  const char* const reason = ERR_reason_error_string(code);
  return reason == nullptr ? "the connection was closed" : reason;
}

}  // namespace botguard::fleet
