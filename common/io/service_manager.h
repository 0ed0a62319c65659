#pragma once

#include <functional>

#include "common/io/files.h"

namespace idlease {

// Tells systemd, if it is listening, that this process is the service and is ready, or that it is stopping.
void NotifyReady();
void NotifyStopping();

// Returns in a new process, which is a child of init. The original exits with 0 once the new one calls the
// result, or with 1 if it ends first. No thread may be running.
Result<std::function<void()>> GoToBackground();

}  // namespace idlease
