#include "tests/support/dialogue.h"

namespace idlease::test {

Dialogue::Dialogue(const Words& command)
    : process_(Words{"sh", "-c", R"(exec "$@" <"$0/in" >"$0/out")", home_.path()} + command,
               home_ / "errors") {
  MustExecute({"mkfifo", home_ / "in", home_ / "out"});
  process_.Start();
  input_.open(home_ / "in");
  output_.open(home_ / "out");
}

void Dialogue::Say(std::string_view line) { input_ << line << '\n' << std::flush; }

std::string Dialogue::Hear() {
  std::string line;
  if (!std::getline(output_, line)) throw std::runtime_error("the program has ended: " + process_.Log());
  return line;
}

int Dialogue::Finish() {
  input_.close();
  return process_.Wait();
}

}  // namespace idlease::test
