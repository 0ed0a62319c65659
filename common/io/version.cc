#include "common/io/program.h"

namespace idlease {

const std::string_view kVersion = IDLEASE_VERSION;

}  // namespace idlease
