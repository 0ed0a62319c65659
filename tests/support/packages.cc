#include "tests/support/packages.h"

#include "common/io/program.h"

namespace idlease::test {
namespace {

std::string Built(std::string_view suffix) {
  const std::string prefix = fmt::format("idlease-{}", kVersion);
  for (const Path& file : std::filesystem::directory_iterator(SourcePath("build/packages"))) {
    if (file.filename().string().starts_with(prefix) && file.extension() == suffix) return file;
  }
  throw std::runtime_error(fmt::format("scripts/package has not built {}{}", prefix, suffix));
}

}  // namespace

bool HasMicromamba() { return Execute({"sh", "-c", "command -v micromamba"}).status == 0; }

InstalledPackage::InstalledPackage(Language language) {
  switch (language) {
    case Language::kPython:
    case Language::kNewestPython:
      interpreter_ = {language == Language::kPython ? "/usr/bin/python3"
                                                    : ToolPath("python-newest/bin/python")};
      MustExecute(interpreter_ + Words{"-m", "pip", "install", "--no-index", "--no-compile", "--target",
                                       directory(), Built(".whl")});
      break;
    case Language::kNode:
      interpreter_ = {"node"};
      MustExecute({"npm", "install", "--offline", "--no-audit", "--cache", home_ / "cache", "--prefix",
                   directory(), Built(".tgz")});
      break;
    case Language::kJava:
      interpreter_ = {"java", "--class-path", "idlease.jar"};
      std::filesystem::copy_file(Built(".jar"), home_ / "idlease.jar");
      break;
  }
}

void InstalledPackage::LinkNodeModules(const Words& names) const {
  std::filesystem::create_directory(home_ / "node_modules");
  for (const std::string& name : names)
    std::filesystem::create_symlink(SourcePath("tests/node/node_modules") / name,
                                    home_ / "node_modules" / name);
}

Words InstalledPackage::Interpreter(const Path& socket_dir) const {
  return Words{"env", "-C", directory(), "IDLEASE_SOCKET_DIR=" + socket_dir.string()} + interpreter_;
}

Words InstalledPackage::Script(const Path& socket_dir, const std::string& name, std::string_view text) const {
  WriteFile(home_ / name, text);
  return Interpreter(socket_dir) + Words{name};
}

}  // namespace idlease::test
