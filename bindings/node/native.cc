// The native part of the npm package, as src/cursor.cts declares it.
#include <node_api.h>

#include <array>

#include "bindings/common/refusal.h"
#include "bindings/node/cursor.h"

namespace idlease::bindings {
namespace {

// It lasts as long as the thread's JavaScript does.
struct Opened {
  EventLoopCursor cursor;
  napi_ref error_class = nullptr;
};

// A Node-API call that fails leaves its result null and an exception pending, and later ones then fail too.
// So there is no need to check each.
napi_value ToJs(napi_env env, std::string_view text) {
  napi_value value = nullptr;
  napi_create_string_utf8(env, text.data(), text.size(), &value);
  return value;
}

std::string StringOf(napi_env env, napi_value value) {
  std::size_t size = 0;
  napi_get_value_string_utf8(env, value, nullptr, 0, &size);
  std::string text(size, '\0');
  napi_get_value_string_utf8(env, value, text.data(), size + 1, nullptr);
  return text;
}

napi_value Throw(napi_env env, napi_value error_class, const std::exception& exception) {
  Refusal refusal(exception, std::string_view(exception.what()).contains("round")
                                 ? "nextBigInt() or nextText()"
                                 : "nextText()");
  if (refusal.message.contains("in time"))
    refusal.message += "; it may be waiting for its first lease, so `await ready()` at the start";
  const std::array arguments{ToJs(env, refusal.Code()), ToJs(env, refusal.message)};
  napi_value error = nullptr;
  napi_new_instance(env, error_class, arguments.size(), arguments.data(), &error);
  napi_throw(env, error);
  return nullptr;
}

void Next(napi_env env, EventLoopCursor& cursor, napi_value* result) {
  napi_create_int64(env, cursor.NextSafe(), result);
}

void NextBigInt(napi_env env, EventLoopCursor& cursor, napi_value* result) {
  napi_create_bigint_int64(env, cursor.NextWide(), result);
}

void NextText(napi_env env, EventLoopCursor& cursor, napi_value* result) {
  const client::Dispenser::Text text = cursor.NextText();
  napi_create_string_latin1(env, text.id.data(), text.id.size(), result);
}

void Poll(napi_env env, EventLoopCursor& cursor, napi_value* result) {
  napi_get_boolean(env, cursor.Poll(), result);
}

template <auto Function>
napi_value Call(napi_env env, napi_callback_info call) {
  void* data = nullptr;
  napi_get_cb_info(env, call, nullptr, nullptr, nullptr, &data);
  Opened& opened = *static_cast<Opened*>(data);
  napi_value result = nullptr;
  try {
    Function(env, opened.cursor, &result);
    return result;
  } catch (const std::exception& exception) {
    napi_get_reference_value(env, opened.error_class, &result);
    return Throw(env, result, exception);
  }
}

void AddFunction(napi_env env, napi_value object, const char* name, napi_callback callback, void* data) {
  napi_value function = nullptr;
  napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, data, &function);
  napi_set_named_property(env, object, name, function);
}

napi_value Open(napi_env env, napi_callback_info call) {
  std::array<napi_value, 4> arguments{};
  std::size_t count = arguments.size();
  napi_get_cb_info(env, call, &count, arguments.data(), nullptr, nullptr);
  const auto [name, socket_dir, timeout, error_class] = arguments;
  std::int64_t timeout_ms = 0;
  napi_get_value_int64(env, timeout, &timeout_ms);
  try {
    auto* const opened =
        new Opened{{StringOf(env, name), {StringOf(env, socket_dir), std::chrono::milliseconds(timeout_ms)}}};
    napi_add_env_cleanup_hook(env, [](void* data) { delete static_cast<Opened*>(data); }, opened);
    napi_create_reference(env, error_class, 1, &opened->error_class);
    napi_value cursor = nullptr;
    napi_create_object(env, &cursor);
    AddFunction(env, cursor, "next", Call<Next>, opened);
    AddFunction(env, cursor, "nextBigInt", Call<NextBigInt>, opened);
    AddFunction(env, cursor, "nextText", Call<NextText>, opened);
    AddFunction(env, cursor, "poll", Call<Poll>, opened);
    return cursor;
  } catch (const std::exception& exception) {
    return Throw(env, error_class, exception);
  }
}

}  // namespace
}  // namespace idlease::bindings

NAPI_MODULE_INIT() {
  idlease::bindings::AddFunction(env, exports, "open", idlease::bindings::Open, nullptr);
  return exports;
}
