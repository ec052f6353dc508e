#include "listener.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "botguard/core/known_ranges.hpp"
#include "botguard/core/listen.hpp"
#include "botguard/core/text.hpp"

namespace botguard::http {

Result<std::unique_ptr<Listener>> Listener::open(const Endpoint& endpoint,
                                                 const std::string& group) {
  auto fd = listen_on(endpoint, SOCK_STREAM, group,
                      "cannot serve HTTP on " + printable(endpoint.to_string()));
  if (!fd) return fd.error();
  // Accepted sockets inherit it.
  const int on = 1;
  if (!endpoint.is_unix()) setsockopt(fd->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return std::make_unique<Listener>(std::move(*fd), endpoint.path);
}

Listener::~Listener() {
  if (!path_.empty()) unlink(path_.c_str());
}

Caller Listener::accept() const {
  sockaddr_storage address{};
  auto& any = reinterpret_cast<sockaddr&>(address);
  socklen_t size = sizeof address;
  Caller caller{UniqueFd{accept4(fd(), &any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC)}};
  if (!caller.socket) return caller;
  const auto peer = Address::from_socket(any);
  if (!peer || is_loopback(*peer)) return caller;

  // A program that calls one of this host's addresses comes from that address.
  size = sizeof address;
  getsockname(caller.socket.get(), &any, &size);
  if (Address::from_socket(any) != peer) caller.remote = peer;
  return caller;
}

}  // namespace botguard::http
