#include "wire.hpp"

#include <algorithm>
#include <functional>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace botguard::http {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using Fault = beast::http::error;

/// Keeps views of the input, where Beast's own parser would allocate a copy of every field.
class HeadParser final : public beast::http::basic_parser<true> {
 public:
  HeadParser(std::span<const char> input, Head& head) : input_{input}, head_{head} {
    head_.fields.clear();
    header_limit(static_cast<std::uint32_t>(input.size() + 1));
    body_limit(boost::none);
  }

  bool old_version() const { return old_version_; }

 private:
  using Text = beast::string_view;

  void on_request_impl(beast::http::verb, Text method, Text target, int version,
                       error_code&) override {
    head_.method = method;
    head_.target = target;
    old_version_ = version < 11;
  }

  void on_field_impl(beast::http::field, Text name, Text value, error_code& error) override {
    // Beast joins a folded value in a buffer of its own, which does not last.
    const bool folded = std::less{}(value.data(), input_.data()) ||
                        std::greater{}(value.data(), input_.data() + input_.size());
    if (folded && !value.empty()) error = Fault::bad_obs_fold;
    head_.fields.push_back({name, value});
  }

  void on_response_impl(int, Text, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(Text, error_code&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text, error_code&) override { return 0; }
  void on_finish_impl(error_code&) override {}

  std::span<const char> input_;
  Head& head_;
  bool old_version_ = false;
};

bool is_stray_control(char c) {
  return (c > 0 && c < ' ' && c != '\t' && c != '\r' && c != '\n') || c == '\x7f';
}

error_code run_parser(std::span<const char> bytes, Head& head, Parsed& parsed) {
  HeadParser parser{bytes, head};
  error_code error;
  parsed.length = parser.put(boost::asio::const_buffer{bytes.data(), bytes.size()}, error);
  if (error) return error;
  parsed.has_body = !parser.is_done();
  parsed.framing = {.keep_alive = parser.keep_alive() && !parsed.has_body,
                    .old_version = parser.old_version(),
                    .omit_body = head.method == "HEAD"};
  return {};
}

}  // namespace

Parsed parse_head(std::span<char> bytes, std::size_t limit, Head& head) {
  bytes = bytes.first(std::min(bytes.size(), limit));
  Parsed parsed;
  error_code error = run_parser(bytes, head, parsed);
  if (error && error != Fault::need_more) {
    std::ranges::replace_if(bytes, is_stray_control, '?');
    error = run_parser(bytes, head, parsed);
  }
  if (!error) {
    parsed.state = Parsed::State::complete;
  } else if (error != Fault::need_more) {
    parsed.state = Parsed::State::malformed;
  } else if (bytes.size() == limit) {
    parsed.state = Parsed::State::oversized;
  }
  return parsed;
}

void append_response(std::string& output, const Response& response, const Framing& framing) {
  const auto reason = obsolete_reason(static_cast<beast::http::status>(response.status));
  output.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  output.append(reason.data(), reason.size()).append("\r\n").append(response.fields);
  if (response.status != 204) {
    output.append("Content-Length: ").append(std::to_string(response.body.size())).append("\r\n");
  }
  if (!framing.keep_alive) {
    output.append("Connection: close\r\n");
  } else if (framing.old_version) {
    output.append("Connection: keep-alive\r\n");
  }
  output.append("\r\n");
  if (!framing.omit_body) output.append(response.body);
}

}  // namespace botguard::http
