#include "botguard/core/listen.hpp"

#include <grp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <vector>

#include "botguard/core/text.hpp"

namespace botguard {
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

void clear_path(const SocketAddress& address, int type) {
  const std::filesystem::path path{address.local.sun_path};
  std::error_code reported_by_bind;
  create_directories(path.parent_path(), reported_by_bind);
  if (!is_socket(symlink_status(path, reported_by_bind))) return;
  const UniqueFd probe{socket(AF_UNIX, type | kSocketFlags, 0)};
  if (connect(probe.get(), &address.any, sizeof address.local) != 0 && errno == ECONNREFUSED) {
    unlink(path.c_str());
  }
}

Result<gid_t> group_named(const std::string& name) {
  std::vector<char> members(std::size_t{1} << 20);
  group entry{};
  group* found = nullptr;
  getgrnam_r(name.c_str(), &entry, members.data(), members.size(), &found);
  if (found != nullptr) return found->gr_gid;
  return Error{"there is no group " + quote(name) + "; name the caller's group in `group`"};
}

Result<> admit(const std::string& path, const std::string& group_name) {
  const bool for_all = group_name.empty();
  const Result<gid_t> group = for_all ? getegid() : group_named(group_name);
  if (!group) return group.error();
  if ((for_all || chown(path.c_str(), static_cast<uid_t>(-1), *group) == 0) &&
      chmod(path.c_str(), for_all ? 0666 : 0660) == 0) {
    return {};
  }
  const int cause = errno;
  return system_failure("cannot give " + printable(path) + " to its group", cause,
                        "add botguard's user to " + quote(group_name));
}

}  // namespace

Result<UniqueFd> listen_on(const Endpoint& endpoint, int type, const std::string& group,
                           const std::string& failure) {
  const auto failed = [&](int cause) {
    return system_failure(failure, cause,
                          cause == EADDRINUSE
                              ? "stop the program that uses it, or choose another in `listen`"
                              : "choose a `listen` on this host that botguard's user may open");
  };
  const SocketAddress address = address_of(endpoint);
  if (endpoint.path.size() >= sizeof address.local.sun_path) return failed(ENAMETOOLONG);
  UniqueFd fd{socket(address.any.sa_family, type | kSocketFlags, 0)};
  if (!fd) return failed(errno);

  if (endpoint.is_unix()) {
    clear_path(address, type);
    // The file takes the socket's mode, so nobody can connect before its group is set.
    fchmod(fd.get(), 0600);
  } else if (type == SOCK_STREAM) {
    const int on = 1;
    setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  }
  if (bind(fd.get(), &address.any, sizeof address.local) != 0) return failed(errno);
  if (const auto admitted = endpoint.is_unix() ? admit(endpoint.path, group) : Result<>{};
      !admitted) {
    unlink(endpoint.path.c_str());
    return admitted.error();
  }
  if (type == SOCK_STREAM && listen(fd.get(), SOMAXCONN) != 0) return failed(errno);
  return fd;
}

}  // namespace botguard
