// `idlease allocator ...`
#include "cli/command.h"
#include "cli/table.h"

namespace idlease {
namespace {

std::string AllocatorTable(const AllocatorList& list) {
  Table table;
  table.Row("ID", "ADDRESS", "STATE", "VERSION", "LAST SEEN");
  for (const AllocatorInfo& allocator : list.allocators) {
    if (allocator.version.empty()) {
      table.Row(allocator.id, allocator.address, allocator.state, "-", "-");
    } else {
      table.Row(allocator.id, allocator.address, allocator.state, allocator.version, allocator.last_seen);
    }
  }
  return table.Render();
}

Result<void> List(Invocation& call) { return call.Show(TRY(call.Call(ListAllocators())), AllocatorTable); }

// It asks nothing, since an allocator that is started again simply joins again.
Result<void> Retire(Invocation& call) {
  return call.Show(TRY(call.Call(RetireAllocator{.id = call.arguments()[0]})), AllocatorTable);
}

}  // namespace

Commands AllocatorCommands() {
  return {
      {"allocator list", "", "list the allocators that a recovery needs to hear from", {}, List},
      {"allocator retire", "ID", "forget an allocator that is gone for good", {}, Retire},
  };
}

}  // namespace idlease
