#include "allocator/shell/init.h"

#include <algorithm>

#include "allocator/core/founding.h"
#include "allocator/shell/ensemble_check.h"
#include "allocator/shell/run_task.h"
#include "allocator/shell/state_directory.h"
#include "common/core/crypto.h"
#include "common/core/enum_names.h"
#include "common/shell/host.h"

namespace idlease {
namespace {

constexpr Duration kConnectTimeout = 30s;
constexpr std::size_t kMinTokenBytes = 16;

struct Secrets {
  std::map<std::string, std::string> files;
  std::vector<Token> tokens;
  std::string credentials;
  bool are_new = true;
};

// Takes each secret from --secrets-from, or from an earlier attempt that was cut short, or makes it.
Result<Secrets> GatherSecrets(const StoreOptions& store, const Options& options) {
  const std::optional<std::string> given = options.Find("secrets-from");
  const Path source = given ? Path(*given) : store.state_dir;
  Secrets secrets;
  for (const auto& [role, name] : EnumNames<Role>()) {
    const Path file = source / (name + ".token");
    const bool is_old = given || Exists(file);
    secrets.are_new &= !is_old;
    const std::string token = is_old ? TRY(ReadSecretFile(file)) : RandomSecret();
    if (token.size() < kMinTokenBytes ||
        std::ranges::count(secrets.tokens, Sha256(token), &Token::sha256) > 0) {
      return Fail(Code::kInvalid, "{} must hold a token of its own, of {} characters or more", file.string(),
                  kMinTokenBytes);
    }
    secrets.files[file.filename()] = token;
    secrets.tokens.push_back({{name, role}, Sha256(token)});
  }
  if (store.ensemble) {
    const Path file = options.Find("zookeeper-auth-file").value_or(source / kZooKeeperAuthFile);
    const bool exists = given || options.Has("zookeeper-auth-file") || Exists(file);
    secrets.credentials = exists ? TRY(ReadCredentials(file)) : "idlease:" + RandomSecret();
    secrets.files[std::string(kZooKeeperAuthFile)] = secrets.credentials;
  }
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
    if (!holds.Is(Code::kUnavailable)) return holds;
    if (ReadBootClock() >= deadline) return Failure{Code::kUnreachable, holds.error().message};
  }
}

// False if a cluster exists already.
Result<bool> Found(const StoreOptions& store_options, const Options& options) {
  const Path& directory = store_options.state_dir;
  const Secrets secrets = TRY(GatherSecrets(store_options, options));
  const std::unique_ptr<StateDirectory> state = TRY(StateDirectory::Open(directory, store_options.ensemble));
  if (Exists(directory / kWitnessFile)) return false;

  EventLoop loop;
  const std::unique_ptr<Store> store = TRY(store_options.Open(loop, secrets.credentials));
  const Result<bool> holds = AwaitHoldsCluster(loop, *store);
  // A root that other credentials guard is another `init`'s work, unless the right ones were to be given.
  if (holds.Is(Code::kForbidden) && !options.Has("secrets-from")) return false;
  const bool exists = TRY(holds);
  if (!exists && store_options.ensemble)
    TRY(CheckOneEnsemble(loop, {*store_options.ensemble, secrets.credentials, store_options.tls},
                         kConnectTimeout));
  // The secrets go first: a cluster whose tokens were lost in a crash could never be used.
  if (!exists || options.Has("secrets-from")) TRY(WriteSecrets(secrets, directory));
  if (exists) return false;

  Witness witness(*state, state->TakeSaved());
  const Charter charter{RandomSecret().substr(0, 16), RandomSecret(), secrets.tokens, ReadWallClock(),
                        secrets.are_new};
  if (!TRY(RunTask(loop, FoundCluster(*store, witness, charter)))) return false;
  fmt::print("Created a cluster in {}. Its secrets are in {}:\n",
             store_options.ensemble ? "ZooKeeper at " + store_options.ensemble->Text() : "SQLite",
             directory.string());
  for (const auto& [name, secret] : secrets.files) fmt::print("  {}\n", name);
  return true;
}

}  // namespace

Result<void> RunInit(const StoreOptions& store, const Options& options) {
  // An allocator that is running holds the directory, and has checked which store it belongs to.
  const bool in_service =
      Exists(store.state_dir / kWitnessFile) && LockFile(store.state_dir / kLockFile).Is(Code::kRefused);
  if (!in_service && TRY(Found(store, options))) return {};
  if (!options.Has("if-needed")) {
    return Fail(
        Code::kRefused,
        "a cluster was already created for this store or state directory, and creating it again could "
        "repeat IDs. If the store lost it, start the allocator and run `idlease recover`");
  }
  fmt::print("The cluster exists already.\n");
  return {};
}

}  // namespace idlease
