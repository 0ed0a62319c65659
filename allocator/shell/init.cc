#include "allocator/shell/init.h"

#include <algorithm>

#include "allocator/core/store/bootstrap.h"
#include "allocator/shell/run_task.h"
#include "allocator/shell/state_directory.h"
#include "common/base/crypto.h"
#include "common/base/enum_names.h"
#include "common/io/host.h"

namespace idlease {
namespace {

constexpr Duration kConnectTimeout = 30s;
constexpr std::size_t kMinTokenBytes = 16;

struct Secrets {
  SecretFiles files;
  std::vector<Token> tokens;
  bool are_new = true;
};

// Takes each secret from --secrets-from, or from an earlier attempt that was cut short, or makes it.
Result<Secrets> GatherSecrets(const Path& state_dir, StoreBackend& backend, const Options& options) {
  const std::optional<std::string> given = options.Find("secrets-from");
  const Path source = given ? Path(*given) : state_dir;
  Secrets secrets;
  for (const auto& [role, name] : EnumNames<Role>()) {
    const Path file = source / (name + ".token");
    const bool is_old = given || Exists(file);
    secrets.are_new &= !is_old;
    const std::string token = is_old ? TRY(ReadSecretFile(file)) : RandomSecret();
    if (token.size() < kMinTokenBytes ||
        std::ranges::contains(secrets.tokens, Sha256(token), &Token::sha256)) {
      return Fail(ErrorCode::kInvalid, "{} must hold a token of its own, of {} characters or more",
                  file.string(), kMinTokenBytes);
    }
    secrets.files[file.filename()] = token;
    secrets.tokens.push_back({{name, role}, Sha256(token)});
  }
  secrets.files.merge(TRY(backend.PrepareSecrets(source, given.has_value())));
  return secrets;
}

Result<void> WriteSecrets(const Secrets& secrets, const Path& directory) {
  for (const auto& [name, secret] : secrets.files)
    TRY(TRY(PrivateFile::Prepare(directory / name)).Commit(secret + '\n'));
  return {};
}

// Waits for a ZooKeeper that is still starting.
Result<bool> AwaitHoldsCluster(EventLoop& loop, Store& store) {
  const BootTime deadline = ReadBootClock() + kConnectTimeout;
  for (;;) {
    loop.RunUntil([&] { return store.CurrentConnection() || ReadBootClock() >= deadline; });
    Result<bool> holds = RunTask(loop, HoldsCluster(store));
    if (!holds.Is(ErrorCode::kUnavailable)) return holds;
    if (ReadBootClock() >= deadline) return Failure{ErrorCode::kUnreachable, holds.error().message};
  }
}

// False if a cluster exists already.
Result<bool> CreateIfAbsent(const Path& state_dir, StoreBackend& backend, const Options& options) {
  const Secrets secrets = TRY(GatherSecrets(state_dir, backend, options));
  const std::unique_ptr<StateDirectory> state = TRY(StateDirectory::Open(state_dir, backend));
  if (Exists(state_dir / kWitnessFile)) return false;

  EventLoop loop;
  const std::unique_ptr<Store> store = TRY(backend.Open(loop));
  const Result<bool> holds = AwaitHoldsCluster(loop, *store);
  // A root that other credentials guard is another `init`'s work, unless the right ones were to be given.
  if (holds.Is(ErrorCode::kForbidden) && !options.Has("secrets-from")) return false;
  const bool exists = TRY(holds);
  if (!exists) TRY(backend.CheckFitForNewCluster(loop, kConnectTimeout));
  // The secrets go first: a cluster whose tokens were lost in a crash could never be used.
  if (!exists || options.Has("secrets-from")) TRY(WriteSecrets(secrets, state_dir));
  if (exists) return false;

  Witness witness(*state, state->TakeSaved());
  const NewCluster wanted{RandomSecret().substr(0, 16), RandomSecret(), secrets.tokens, ReadWallClock(),
                          secrets.are_new};
  if (!TRY(RunTask(loop, CreateCluster(*store, witness, wanted)))) return false;
  fmt::print("Created a cluster in {}. Its secrets are in {}:\n", backend.Describe(), state_dir.string());
  for (const auto& [name, secret] : secrets.files) fmt::print("  {}\n", name);
  return true;
}

}  // namespace

Result<void> RunInit(const Path& state_dir, StoreBackend& backend, const Options& options) {
  // An allocator that is running holds the directory, and has checked which store it belongs to.
  const bool in_service =
      Exists(state_dir / kWitnessFile) && LockFile(state_dir / kLockFile).Is(ErrorCode::kRefused);
  if (!in_service && TRY(CreateIfAbsent(state_dir, backend, options))) return {};
  if (!options.Has("if-needed")) {
    return Fail(
        ErrorCode::kRefused,
        "a cluster was already created for this store or state directory, and creating it again could "
        "repeat IDs. If the store lost it, start the allocator and run `idlease recover`");
  }
  fmt::print("The cluster exists already.\n");
  return {};
}

}  // namespace idlease
