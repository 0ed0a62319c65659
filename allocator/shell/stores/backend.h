#pragma once

#include <map>
#include <memory>
#include <string>

#include "allocator/core/store/store.h"
#include "common/io/event_loop.h"
#include "common/io/files.h"

namespace idlease {

// File names and their contents.
using SecretFiles = std::map<std::string, std::string>;

// All that the allocator's commands need to know of one kind of store. A new kind is a class derived from
// this one, and a row in the table in backends.cc.
class StoreBackend {
 public:
  virtual ~StoreBackend() = default;

  // As `idlease status` shows it.
  virtual std::string_view Kind() const = 0;
  // Whether several allocators can use it at once.
  virtual bool IsShared() const = 0;
  // Where it is, for people.
  virtual std::string Describe() const = 0;
  // Where it is, as a state directory remembers it. This text is a stored format.
  virtual std::string Address() const = 0;
  virtual bool IsAt(std::string_view address) const = 0;

  // One of these two comes before Open. `init` calls the second, which takes the secrets from the directory
  // `source`. It makes any that are not there, unless they are `required`.
  virtual Result<void> ReadSecrets() { return {}; }
  virtual Result<SecretFiles> PrepareSecrets(const Path& /*source*/, bool /*required*/) {
    return SecretFiles();
  }

  // Fails if it is plain, without opening the store, that `init` has not been run.
  virtual Result<void> CheckCreated() const { return {}; }
  // Fails if a cluster must not be created here. `patience` is how long to wait for the store.
  virtual Result<void> CheckFitForNewCluster(EventLoop&, Duration /*patience*/) const { return {}; }

  virtual Result<std::unique_ptr<Store>> Open(EventLoop& loop) const = 0;
};

}  // namespace idlease
