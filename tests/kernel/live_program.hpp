#pragma once

#include <net/if.h>

#include <cstdint>
#include <stdexcept>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "botguard/core/file.hpp"
#include "support/frames.hpp"

namespace botguard::testing {

/// The XDP program that is on an interface now. Not open if there is none.
inline UniqueFd program_on(const char* interface) {
  std::uint32_t id = 0;
  bpf_xdp_query_id(static_cast<int>(if_nametoindex(interface)), 0, &id);
  return UniqueFd{id == 0 ? -1 : bpf_prog_get_fd_by_id(id)};
}

struct Outcome {
  /// Of the last run.
  std::uint32_t verdict;
  /// For one run, as the kernel timed it. The call itself also sleeps for milliseconds.
  std::uint32_t nanoseconds;
};

inline Outcome run_frame(int program, const Frame& frame, int repeat = 1) {
  bpf_test_run_opts run{.sz = sizeof run,
                        .data_in = frame.data(),
                        .data_size_in = static_cast<std::uint32_t>(frame.size()),
                        .repeat = repeat};
  if (bpf_prog_test_run_opts(program, &run) != 0) throw std::runtime_error{"cannot run the frame"};
  return {run.retval, run.duration};
}

}  // namespace botguard::testing
