#include "common_head.hpp"

#include "scan.hpp"

namespace botguard::parse {
namespace {

constexpr std::string_view kNoIdent = " - ";
/// What every server answers to a Host header with spaces in it.
constexpr int kBadRequest = 400;

std::size_t find_ident(std::string_view head) {
  const std::size_t ident = head.find(kNoIdent);
  const std::size_t open = head.substr(0, ident).find('"');
  if (open == kNowhere) return ident;
  const std::size_t length = find_quote(head.substr(open + 1));
  return length == kNowhere ? ident : head.find(kNoIdent, open + 1 + length);
}

std::string_view without_port(std::string_view host) {
  std::string_view name = host;
  const bool has_port = is_digits(take_last(name, ':')) && !name.empty();
  return has_port && (name.ends_with(']') || !contains(name, ":")) ? name : host;
}

}  // namespace

bool holds_peer(std::string_view text, std::string_view separators) {
  constexpr std::size_t kLongestPeer = 64;
  for (auto at = text.find(kNoIdent); at != kNowhere; at = text.find(kNoIdent, at + 1)) {
    const std::size_t length = std::min(at, kLongestPeer);
    const std::string_view before = text.substr(at - length, length);
    if (Address::parse_endpoint(trim(before.substr(before.find_last_of(separators) + 1)))) {
      return true;
    }
  }
  return false;
}

bool HeadReader::read(std::string_view head, Request& request) {
  std::string_view rest = head;
  const std::string_view first = take_word(rest);
  if (rest == "- -") {
    request.peer = Address::parse(first);
    if (request.peer) return true;
  }

  const std::size_t ident = find_ident(head);
  if (ident == kNowhere) {
    // The second field holds an identd name, or lighttpd's virtual host.
    take_word(rest);
    request.peer = Address::parse_endpoint(first);
    request.user = unless_dash(rest);
    return request.peer && !rest.empty();
  }

  const std::string_view user = trim(head.substr(ident + kNoIdent.size()));
  request.user = user == "\"\"" ? std::string_view{} : unless_dash(user);
  const std::string_view lead = trim(head.substr(0, ident));
  const std::size_t gap = lead.find_last_of(" ,");
  request.peer = Address::parse_endpoint(lead.substr(gap + 1));
  if (gap != kNowhere) read_lead(lead.substr(0, gap + 1), request);

  const bool lead_may_be_forged =
      starts_with_list_ || (starts_with_host_ && request.status == kBadRequest);
  if (lead_may_be_forged && holds_peer(user, " ,")) request.peer.reset();
  return true;
}

void HeadReader::read_lead(std::string_view lead, Request& request) {
  std::string_view list = lead;
  const std::string_view first = take_word(list);
  const bool is_first_item =
      first.starts_with('"') || contains(first, ",") ||
      (starts_with_list_ && !starts_with_host_ && list.empty() && Address::parse(first));
  if (is_first_item) {
    list = lead;
  } else {
    request.host = without_port(unless_dash(first));
    starts_with_host_ = true;
  }

  list = trim(list);
  if (list.starts_with('"')) {
    list = take_value(list).text;
  } else if (contains(list, ",") && request.status != kBadRequest) {
    starts_with_list_ = true;
  }
  if (list.ends_with(',')) list.remove_suffix(1);
  request.forwarded_for = unless_dash(list);
}

}  // namespace botguard::parse
