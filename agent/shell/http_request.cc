#include "agent/shell/http_request.h"

#include <boost/url/parse.hpp>

#include "common/api/status.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/io/request_parser.h"

namespace idlease {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;

// Keeps no copy of anything, so a request costs no allocation.
class Parser final : public RequestParser {
 public:
  Parser(std::string_view input, HttpRequest& request) : input_(input), request_(request) {}

 private:
  void on_request_impl(http::verb, View method, View target, int version, Status&) override {
    request_ = {.method = method, .target = target, .old_version = version < 11};
  }

  void on_field_impl(http::field field, View name, View value, Status& status) override {
    // Beast unfolds a value that spans lines into a buffer of its own, which does not last.
    if (std::less()(value.data(), input_.begin()) || std::greater()(value.data(), input_.end())) {
      status = http::error::bad_obs_fold;
    } else if (field == http::field::host) {
      request_.host = value;
    } else if (field == http::field::authorization) {
      request_.authorization = value;
    } else if (AsksToContinue(field, value)) {
      request_.expects_continue = !request_.old_version;
    } else if (field == http::field::accept) {
      request_.wants_json |= Lower(value).find("application/json") != std::string::npos;
    } else {
      // No page can keep a browser from sending the first two. Browsers too old for them all claim Gecko.
      request_.from_browser |= field == http::field::origin || beast::iequals(name, "Sec-Fetch-Site") ||
                               (field == http::field::user_agent && value.contains("Gecko"));
    }
  }

  std::size_t on_body_impl(View body, Status&) override {
    request_.has_body |= !Trim(body).empty() && Trim(body) != "{}";
    return body.size();
  }

  std::string_view input_;
  HttpRequest& request_;
};

}  // namespace

Result<std::size_t> ReadHttpRequest(std::string_view input, HttpRequest& request) {
  if (input.empty()) return 0U;
  input = input.substr(0, kMaxFrameBytes);
  Parser parser(input, request);
  parser.eager(true);
  parser.header_limit(kMaxFrameBytes);
  parser.body_limit(kMaxFrameBytes);
  beast::error_code status;
  const std::size_t length = parser.put(boost::asio::const_buffer(input.data(), input.size()), status);
  if (!status && parser.is_done()) {
    request.keep_alive = parser.keep_alive();
    if (!request.target.starts_with('/')) {  // An absolute URI's host takes the place of the Host header.
      if (const auto uri = boost::urls::parse_absolute_uri(request.target))
        request.host = uri->encoded_authority();
    }
    return length;
  }
  const bool incomplete = !status || status == http::error::need_more;
  if (status == http::error::header_limit || status == http::error::body_limit ||
      (incomplete && input.size() == kMaxFrameBytes))
    return Fail(ErrorCode::kTooLarge, "a request has at most {} bytes", kMaxFrameBytes);
  // Beast would wait for the end of the headers, which a Redis client or a bare line feed never sends.
  const std::size_t line_end = input.find('\n');
  if (incomplete && line_end != std::string_view::npos &&
      !input.substr(0, line_end).ends_with("HTTP/1.1\r") &&
      !input.substr(0, line_end).ends_with("HTTP/1.0\r")) {
    return Fail(ErrorCode::kInvalid, "the request is not valid HTTP: it starts with {}",
                Quote(input.substr(0, line_end + 1)));
  }
  request.expects_continue &= parser.is_header_done();
  if (incomplete) return 0U;
  return Fail(ErrorCode::kInvalid, "the request is not valid HTTP: {}", status.message());
}

}  // namespace idlease
