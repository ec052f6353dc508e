#pragma once

#include <sched.h>
#include <sys/mount.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "support/scratch.hpp"

namespace botguard::testing {

/// Moves the calling thread, for good, into new network and mount namespaces with a bpffs of their
/// own. Threads and commands that it starts afterwards are inside too.
class Sandbox {
 public:
  static constexpr const char* kNeeds = "needs root, to make namespaces and load BPF programs";

  Sandbox() {
    entered_ = unshare(CLONE_NEWNET | CLONE_NEWNS) == 0 &&
               mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
               mount("tmpfs", scratch_.root().c_str(), "tmpfs", 0, nullptr) == 0 &&
               std::filesystem::create_directory(bpffs()) &&
               mount("bpf", bpffs().c_str(), "bpf", 0, nullptr) == 0;
    if (entered_) run("ip link set lo up");
  }
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox() { umount2(scratch_.root().c_str(), MNT_DETACH); }

  explicit operator bool() const { return entered_; }
  const Scratch& files() const { return scratch_; }
  std::string bpffs() const { return scratch_.path("bpf"); }

  /// Runs a shell command and returns what it printed. Throws if it fails.
  std::string run(const std::string& command) const {
    if (!entered_) throw std::logic_error{"not in a sandbox: " + command};
    const std::string log = scratch_.path("output");
    const std::string script = "PATH=$PATH:/usr/sbin:/sbin; (" + command + ") >" + log + " 2>&1";
    const int status = std::system(script.c_str());
    std::string output;
    std::getline(std::ifstream{log}, output, '\0');
    if (status != 0) throw std::runtime_error{command + ": " + output};
    return output;
  }

  /// Frames sent on `peer` arrive on `name`. The kernel itself sends nothing on either.
  void add_veth(const std::string& name, const std::string& peer, int mtu = 1500) const {
    const std::string size = " mtu " + std::to_string(mtu);
    run("ip link add " + name + size + " type veth peer name " + peer + size + " && for end in " +
        name + " " + peer + "; do ip link set $end addrgenmode none && ip link set $end up; done");
  }

 private:
  Scratch scratch_;
  bool entered_ = false;
};

}  // namespace botguard::testing
