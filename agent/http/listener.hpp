#pragma once

#include <memory>
#include <optional>

#include "botguard/core/file.hpp"
#include "botguard/core/result.hpp"
#include "botguard/http/settings.hpp"

namespace botguard::http {

struct Caller {
  /// Empty if none was accepted, and then errno says why.
  UniqueFd socket;
  /// Empty for a caller on this host.
  std::optional<Address> remote;
};

/// A listening stream socket. A unix socket's file is removed with it.
class Listener {
 public:
  static Result<std::unique_ptr<Listener>> open(const Endpoint& endpoint, const std::string& group);
  Listener(UniqueFd socket, std::string path)
      : socket_{std::move(socket)}, path_{std::move(path)} {}
  ~Listener();

  int fd() const { return socket_.get(); }
  Caller accept() const;

 private:
  UniqueFd socket_;
  std::string path_;
};

}  // namespace botguard::http
