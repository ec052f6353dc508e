#include "targets.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "botguard/core/address_list.hpp"
#include "botguard/core/file.hpp"
#include "botguard/core/text.hpp"

namespace botguard::cli {
namespace {

constexpr std::size_t kLargestList = std::size_t{1} << 30;
constexpr std::size_t kLargestProcFile = std::size_t{4} << 20;

Target parse_target(std::string_view text, std::uint32_t line, const Options& options) {
  Target target{.bare = text.find('/') == std::string_view::npos, .line = line};
  const auto range = Range::parse(text);
  if (!range) throw Failure{Exit::bad_usage, place_of(target, options) + range.error().message};
  target.range = *range;
  return target;
}

bool is_from_request(std::string_view word) {
  return word == "GET" || word == "POST" || word == "HEAD" || word.starts_with("HTTP/");
}

/// A line's first column. An access log must not pass for a list, so a space starts no column and a
/// request is refused. So is a second address, which may be a netmask or the end of a range.
Target parse_line(std::string_view entry, std::uint32_t line, const Options& options) {
  constexpr std::string_view kSeparators = ",\t \"";
  if (entry.starts_with('"')) entry.remove_prefix(1);
  const std::string_view first = entry.substr(0, entry.find_first_of(kSeparators));
  if (first.size() == entry.size() || !Range::parse(first)) {
    return parse_target(entry, line, options);
  }
  const Target target = parse_target(first, line, options);
  std::string_view rest = entry.substr(first.size());
  rest.remove_prefix(std::min(rest.find_first_not_of("\" "), rest.size()));
  bool plain = rest.empty() || rest.front() == ',' || rest.front() == '\t';
  while (plain && !rest.empty()) {
    rest.remove_prefix(1);
    const std::string_view word = rest.substr(0, rest.find_first_of(kSeparators));
    plain = !Range::parse(word) && !is_from_request(word);
    rest.remove_prefix(word.size());
  }
  if (plain) return target;
  throw Failure{Exit::bad_usage,
                fmt::format("{}{} holds more than a target; write one address or CIDR range a "
                            "line, with # before any remark",
                            place_of(target, options), quote(entry))};
}

std::optional<Address> first_word_as_address(std::string_view text) {
  return Address::parse(text.substr(0, text.find(' ')));
}

std::optional<Address> ssh_client_of(int pid) {
  const auto environment = read_file(fmt::format("/proc/{}/environ", pid), kLargestProcFile);
  if (!environment) return std::nullopt;
  for (const std::string_view entry : split(*environment, '\0')) {
    if (entry.starts_with("SSH_CONNECTION=") || entry.starts_with("SSH_CLIENT=")) {
      return first_word_as_address(entry.substr(entry.find('=') + 1));
    }
  }
  return std::nullopt;
}

int parent_of(int pid) {
  const auto status = read_file(fmt::format("/proc/{}/status", pid), kLargestProcFile);
  if (!status) return 0;
  constexpr std::string_view kKey = "PPid:";
  for (const std::string_view line : split(*status, '\n')) {
    if (line.starts_with(kKey))
      return parse_number<int>(trim(line.substr(kKey.size()))).value_or(0);
  }
  return 0;
}

}  // namespace

std::string Target::text() const {
  return range.to_string() + (range.is_single() && !bare && !range.is_v4() ? "/128" : "");
}

std::string place_of(const Target& target, const Options& options) {
  if (target.line == 0 || !options.file) return "";
  return fmt::format("{}:{}: ", *options.file == "-" ? "standard input" : *options.file,
                     target.line);
}

std::vector<Target> read_targets(const Options& options) {
  std::vector<Target> targets;
  targets.reserve(options.operands.size());
  for (const std::string& text : options.operands) {
    targets.push_back(parse_target(trim(text), 0, options));
  }
  if (options.file) {
    const std::string list = or_fail(
        read_file(*options.file == "-" ? "/dev/stdin" : *options.file, kLargestList), Exit::failed);
    for_each_list_entry(list, [&](std::string_view entry, std::uint32_t line) {
      targets.push_back(parse_line(entry, line, options));
    });
  }
  return targets;
}

std::optional<Address> ssh_client_address() {
  for (int pid = getpid(); pid > 1; pid = parent_of(pid)) {
    if (const auto address = ssh_client_of(pid)) return address;
  }
  return std::nullopt;
}

}  // namespace botguard::cli
