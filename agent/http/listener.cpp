#include "listener.hpp"

#include <grp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <vector>

#include "botguard/core/known_ranges.hpp"
#include "botguard/core/text.hpp"

namespace botguard::http {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

union SocketAddress {
  sockaddr_storage storage{};
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
  sockaddr_un local;
};

SocketAddress address_of(const Endpoint& endpoint) {
  SocketAddress address;
  if (endpoint.is_unix()) {
    address.local = {AF_UNIX};
    endpoint.path.copy(address.local.sun_path, sizeof address.local.sun_path - 1);
  } else if (endpoint.address.is_v4()) {
    address.v4 = {AF_INET, htons(endpoint.port), {htonl(endpoint.address.v4())}};
  } else {
    address.v6 = {AF_INET6, htons(endpoint.port)};
    std::memcpy(&address.v6.sin6_addr, endpoint.address.bytes().data(), sizeof(in6_addr));
  }
  return address;
}

/// Leaves alone anything but a socket that nobody listens on.
void clear_path(const SocketAddress& address) {
  const std::filesystem::path path{address.local.sun_path};
  std::error_code reported_by_bind;
  create_directories(path.parent_path(), reported_by_bind);
  if (!is_socket(symlink_status(path, reported_by_bind))) return;
  const UniqueFd probe{socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0)};
  if (connect(probe.get(), &address.any, sizeof address.local) != 0 && errno == ECONNREFUSED) {
    unlink(path.c_str());
  }
}

Result<> admit(const std::string& path, const std::string& group_name) {
  if (!group_name.empty()) {
    std::vector<char> room(std::size_t{1} << 20);
    group entry{};
    group* found = nullptr;
    getgrnam_r(group_name.c_str(), &entry, room.data(), room.size(), &found);
    if (found == nullptr) {
      return Error{"there is no group " + quote(group_name) + "; name the caller's in `group`"};
    }
    if (chown(path.c_str(), static_cast<uid_t>(-1), found->gr_gid) != 0) {
      const int cause = errno;
      return system_failure(printable(path), cause, "add botguard's user to " + quote(group_name));
    }
  }
  chmod(path.c_str(), group_name.empty() ? 0666 : 0660);
  return {};
}

Error cannot_listen(const Endpoint& endpoint, int cause) {
  return system_failure("cannot serve HTTP on " + printable(endpoint.to_string()), cause,
                        cause == EADDRINUSE ? "stop what listens there, or change `listen`"
                                            : "set `listen` to a place that botguard may open");
}

}  // namespace

Result<std::unique_ptr<Listener>> Listener::open(const Endpoint& endpoint,
                                                 const std::string& group) {
  const SocketAddress address = address_of(endpoint);
  if (endpoint.path.size() >= sizeof address.local.sun_path) {
    return cannot_listen(endpoint, ENAMETOOLONG);
  }
  UniqueFd fd{socket(address.any.sa_family, SOCK_STREAM | kSocketFlags, 0)};
  if (!fd) return cannot_listen(endpoint, errno);
  if (endpoint.is_unix()) {
    clear_path(address);
  } else {
    // Accepted sockets inherit both.
    const int on = 1;
    setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  if (bind(fd.get(), &address.any, sizeof address.local) != 0)
    return cannot_listen(endpoint, errno);

  auto listener = std::make_unique<Listener>(std::move(fd), endpoint.path);
  if (endpoint.is_unix()) {
    if (const auto admitted = admit(endpoint.path, group); !admitted) return admitted.error();
  }
  if (listen(listener->fd(), SOMAXCONN) != 0) return cannot_listen(endpoint, errno);
  return listener;
}

Listener::~Listener() {
  if (!path_.empty()) unlink(path_.c_str());
}

Caller Listener::accept() const {
  SocketAddress address;
  socklen_t size = sizeof address;
  Caller caller{UniqueFd{accept4(fd(), &address.any, &size, kSocketFlags)}};
  if (!caller.socket) return caller;
  const auto peer = Address::from_socket(address.any);
  if (!peer || is_loopback(*peer)) return caller;

  // A program that calls one of this host's addresses comes from that address.
  size = sizeof address;
  getsockname(caller.socket.get(), &address.any, &size);
  if (Address::from_socket(address.any) != peer) caller.remote = peer;
  return caller;
}

}  // namespace botguard::http
