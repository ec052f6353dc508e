#include "listening_socket.hpp"

#include <grp.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <vector>

#include "botguard/core/text.hpp"

namespace botguard {
namespace {

using Transport = SyslogListener::Transport;

constexpr int kReceiveBuffer = 8 << 20;
constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

bool set_option(int socket, int name, int value) {
  return setsockopt(socket, SOL_SOCKET, name, &value, sizeof value) == 0;
}

template <class SocketAddress>
bool bind_to(int socket, const SocketAddress& address) {
  return bind(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool bind_to_port(int socket, const Endpoint& endpoint) {
  if (endpoint.address.is_v4()) {
    return bind_to(socket,
                   sockaddr_in{AF_INET, htons(endpoint.port), {htonl(endpoint.address.v4())}});
  }
  sockaddr_in6 address{AF_INET6, htons(endpoint.port)};
  std::memcpy(&address.sin6_addr, endpoint.address.bytes().data(), sizeof address.sin6_addr);
  return bind_to(socket, address);
}

Error cannot_listen(const SyslogListener& listener, int cause) {
  return system_failure("cannot listen on " + printable(listener.to_string()), cause,
                        cause == EADDRINUSE
                            ? "stop the program that uses it, or choose another in `listen`"
                            : "choose a `listen` on this host that botguard's user may open");
}

Result<UniqueFd> open_port(const SyslogListener& listener) {
  const bool is_stream = listener.transport == Transport::tcp;
  UniqueFd fd{socket(listener.endpoint.address.is_v4() ? AF_INET : AF_INET6,
                     (is_stream ? SOCK_STREAM : SOCK_DGRAM) | kSocketFlags, 0)};
  if (!fd) return cannot_listen(listener, errno);
  if (is_stream) {
    set_option(fd.get(), SO_REUSEADDR, 1);
  } else if (!set_option(fd.get(), SO_RCVBUFFORCE, kReceiveBuffer)) {
    set_option(fd.get(), SO_RCVBUF, kReceiveBuffer);
  }
  if (!bind_to_port(fd.get(), listener.endpoint) ||
      (is_stream && listen(fd.get(), SOMAXCONN) != 0)) {
    return cannot_listen(listener, errno);
  }
  return fd;
}

Result<gid_t> group_named(const std::string& name) {
  std::vector<char> members(std::size_t{1} << 20);
  group entry{};
  group* found = nullptr;
  getgrnam_r(name.c_str(), &entry, members.data(), members.size(), &found);
  if (found != nullptr) return found->gr_gid;
  return Error{"there is no group " + quote(name) + "; name the web server's group in `group`"};
}

/// A socket that a dead daemon left is removed. Anything else at the path stays, and fails the
/// bind.
void remove_if_stale(const sockaddr_un& address) {
  struct stat status {};
  if (lstat(address.sun_path, &status) != 0 || !S_ISSOCK(status.st_mode)) return;
  const UniqueFd probe{socket(AF_UNIX, SOCK_DGRAM | kSocketFlags, 0)};
  const int result =
      connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  if (result != 0 && errno == ECONNREFUSED) unlink(address.sun_path);
}

Result<UniqueFd> open_unix(const SyslogSourceSettings& settings) {
  const std::string& path = settings.listen.endpoint.path;
  sockaddr_un address{AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return cannot_listen(settings.listen, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  const bool for_all = settings.group.empty();
  const Result<gid_t> group = for_all ? getegid() : group_named(settings.group);
  if (!group) return group.error();

  std::error_code reported_by_bind;
  std::filesystem::create_directories(std::filesystem::path{path}.parent_path(), reported_by_bind);
  remove_if_stale(address);
  UniqueFd fd{socket(AF_UNIX, SOCK_DGRAM | kSocketFlags, 0)};
  // The file takes the socket's mode, so nobody can connect before its group is set.
  if (!fd || fchmod(fd.get(), 0600) != 0 || !bind_to(fd.get(), address)) {
    return cannot_listen(settings.listen, errno);
  }
  if ((!for_all && chown(path.c_str(), static_cast<uid_t>(-1), *group) != 0) ||
      chmod(path.c_str(), for_all ? 0666 : 0660) != 0) {
    const int cause = errno;
    return system_failure("cannot give " + printable(path) + " to its group", cause,
                          "add botguard's user to that group");
  }
  return fd;
}

}  // namespace

Result<SyslogListener> SyslogListener::parse(std::string_view text) {
  const bool is_unix = text.starts_with("unix:");
  const bool is_tcp = text.starts_with("tcp://");
  const bool has_scheme = is_tcp || text.starts_with("udp://");
  const auto endpoint = Endpoint::parse(has_scheme ? text.substr(sizeof "udp://" - 1) : text);
  if ((!is_unix && !has_scheme) || (endpoint && endpoint->is_unix() != is_unix)) {
    return Error{quote(text) + " is not a socket; write udp://127.0.0.1:5140, " +
                 "tcp://127.0.0.1:5140 or unix:PATH"};
  }
  if (!endpoint) return endpoint.error();
  if (is_unix) return SyslogListener{Transport::unix_datagram, *endpoint};
  return SyslogListener{is_tcp ? Transport::tcp : Transport::udp, *endpoint};
}

std::string SyslogListener::to_string() const {
  if (transport == Transport::unix_datagram) return endpoint.to_string();
  return (transport == Transport::tcp ? "tcp://" : "udp://") + endpoint.to_string();
}

namespace source {

Result<UniqueFd> open_listening_socket(const SyslogSourceSettings& settings) {
  const bool is_unix = settings.listen.transport == Transport::unix_datagram;
  return is_unix ? open_unix(settings) : open_port(settings.listen);
}

std::uint64_t kernel_drops(int socket) {
  std::array<std::uint32_t, SK_MEMINFO_VARS> values{};
  socklen_t size = sizeof values;
  getsockopt(socket, SOL_SOCKET, SO_MEMINFO, values.data(), &size);
  return values[SK_MEMINFO_DROPS];
}

std::optional<std::string> queue_warning(int socket, Transport transport) {
  if (transport == Transport::udp) {
    int bytes = 0;
    socklen_t size = sizeof bytes;
    getsockopt(socket, SOL_SOCKET, SO_RCVBUF, &bytes, &size);
    if (bytes >= kReceiveBuffer / 2) return std::nullopt;
    return "its receive buffer is small, so a burst may be lost; run `sysctl "
           "net.core.rmem_max=8388608` and restart";
  }
  constexpr int kEnoughDatagrams = 512;
  const auto text = read_file("/proc/sys/net/unix/max_dgram_qlen", 64);
  const int length = text ? parse_number<int>(trim(*text)).value_or(0) : kEnoughDatagrams;
  if (transport == Transport::tcp || length >= kEnoughDatagrams) return std::nullopt;
  return "the kernel queues only " + count_of(length, "line") +
         ", and loses the rest uncounted; use UDP, or run `sysctl net.unix.max_dgram_qlen=512` "
         "and restart";
}

}  // namespace source
}  // namespace botguard
