#pragma once

#include <optional>
#include <string>

#include "allocator/shell/http/http_quota.h"
#include "allocator/shell/http/http_server.h"
#include "common/api/status.h"
#include "common/io/request_parser.h"

namespace idlease {

// A request to an HttpServer, as it is parsed. Beast's own parser keeps every header, and sets aside as much
// memory as the request announces. This one keeps what the server uses, and only as it arrives.
class IncomingRequest final : public RequestParser {
 public:
  HttpHead head() const { return {method_, target_, BearerToken(authorization_)}; }
  // The caller will send its body only when told to.
  bool awaits_continue() const { return expects_continue_ && !is_done(); }

  // Call this before reading the body, which is charged to `claim`.
  void ChargeTo(HttpQuota::Claim& claim) { claim_ = &claim; }
  // Why the body was dropped, if the claim failed. Reading then ends with an error.
  const std::optional<Failure>& refusal() const { return refusal_; }
  std::string TakeBody() { return std::move(body_); }

 private:
  void on_request_impl(boost::beast::http::verb, View method, View target, int version, Status&) override {
    method_ = method;
    target_ = target;
    knows_continue_ = version >= 11;
  }

  void on_field_impl(Field field, View, View value, Status&) override {
    if (field == Field::authorization) authorization_ = value;
    expects_continue_ |= knows_continue_ && AsksToContinue(field, value);
  }

  std::size_t on_body_impl(View piece, Status& status) override {
    body_ += piece;
    if (const Result<void> held = claim_->Cover(body_.capacity()); !held) {
      refusal_ = held.error();
      status = boost::beast::http::error::bad_alloc;
    }
    return piece.size();
  }

  std::string method_;
  std::string target_;
  std::string authorization_;
  bool knows_continue_ = false;
  bool expects_continue_ = false;
  std::string body_;
  HttpQuota::Claim* claim_ = nullptr;
  std::optional<Failure> refusal_;
};

}  // namespace idlease
