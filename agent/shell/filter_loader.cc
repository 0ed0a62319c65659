#include "agent/shell/filter_loader.h"

#include "common/base/crypto.h"
#include "common/io/host.h"

namespace idlease {

void FilterLoader::LoadMissing() {
  if (awaited_ > 0) return;
  const BootTime now = ReadBootClock();
  std::erase_if(tried_at_, [&](const auto& tried) { return now - tried.second >= kMaxBackoff; });
  std::vector<std::string> hashes = cache_.Missing();
  std::erase_if(hashes, [&](const std::string& hash) { return tried_at_.contains(hash); });
  awaited_ = hashes.size();
  if (hashes.empty()) return;
  thread_ = std::jthread([this, hashes = std::move(hashes)] {
    for (const std::string& hash : hashes) {
      loop_.Post([this, hash, filter = std::make_shared<Result<TakenFilter>>(Load(hash))] {
        cache_.Put(hash, std::move(*filter));
        tried_at_[hash] = ReadBootClock();
        --awaited_;
      });
    }
  });
}

Result<TakenFilter> FilterLoader::Load(const std::string& hash) const {
  const std::string name = TakenFilter::FileName(hash);
  if (!directory_)
    return Fail(ErrorCode::kUnavailable, "start the agent with --filter-dir, and put {} there", name);
  const Path path = *directory_ / name;
  std::string bytes = TRY(ReadFile(path, 2 * kMaxTakenCodes + kKiB));
  if (Sha256(bytes) != hash)
    return Fail(ErrorCode::kDamaged, "{} is damaged: its SHA-256 is not the one in its name; copy it again",
                path.string());
  return Within(path.string(), TakenFilter::FromBytes(std::move(bytes)));
}

}  // namespace idlease
