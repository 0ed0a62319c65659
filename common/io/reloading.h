#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/io/files.h"
#include "common/io/log.h"

namespace idlease {

// A value that is made from files, and made again when they change. While they make no sense, as they may
// halfway through a rotation, the last good value stands.
template <typename T>
class Reloading {
 public:
  using Load = std::function<Result<T>()>;

  static Result<Reloading> From(std::vector<Path> files, Load load) {
    std::string signature = Signature(files);
    T value = TRY(load());
    return Reloading(std::move(files), std::move(load), std::move(signature), std::move(value));
  }
  // One that never changes.
  explicit Reloading(T value) : value_(std::move(value)) {}

  const T& Get() {
    if (std::string signature = Signature(files_); signature != signature_) {
      signature_ = std::move(signature);
      Result<T> loaded = load_();
      Log(loaded ? fmt::format("read {} again", files_[0].string())
                 : "keeping what was read before: " + loaded.error().message);
      if (loaded) value_ = *std::move(loaded);
    }
    return value_;
  }

 private:
  Reloading(std::vector<Path> files, Load load, std::string signature, T value)
      : files_(std::move(files)),
        load_(std::move(load)),
        signature_(std::move(signature)),
        value_(std::move(value)) {}

  std::vector<Path> files_;
  Load load_;
  std::string signature_;
  T value_;
};

}  // namespace idlease
