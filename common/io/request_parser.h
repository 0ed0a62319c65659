#pragma once

#include <boost/beast/http/basic_parser.hpp>

namespace idlease {

// The base of a parser that keeps only part of an HTTP request. It overrides on_request_impl, on_field_impl
// and on_body_impl, which also gets the pieces of a chunked body.
class RequestParser : public boost::beast::http::basic_parser<true> {
 protected:
  using Field = boost::beast::http::field;
  using Status = boost::beast::error_code;
  using View = boost::beast::string_view;

  // Whether a header says that the caller will send its body only after "100 Continue".
  static bool AsksToContinue(Field field, View value) {
    return field == Field::expect && boost::beast::iequals(value, "100-continue");
  }

 private:
  std::size_t on_chunk_body_impl(std::uint64_t, View piece, Status& status) final {
    return on_body_impl(piece, status);
  }

  void on_response_impl(int, View, int, Status&) final {}
  void on_header_impl(Status&) final {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Status&) final {}
  void on_chunk_header_impl(std::uint64_t, View, Status&) final {}
  void on_finish_impl(Status&) final {}
};

}  // namespace idlease
