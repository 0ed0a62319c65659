#include "agent/core/protocol/resp.h"
#include "tests/support/properties.h"
#include "tests/support/results.h"

namespace idlease::resp {
namespace {

std::vector<std::string> Words(const RespCommand& command) {
  return {command.words.begin(), command.words.begin() + static_cast<std::ptrdiff_t>(command.size)};
}

RC_GTEST_PROP(Resp, ACommandIsReadOnlyOnceItIsWhole, (std::vector<std::string> words)) {
  words.resize(std::min(words.size(), kMaxFrameArguments));
  Buffer out;
  Writer(out).Array(std::ssize(words));
  for (const std::string& word : words) Writer(out).Bulk(word);
  RespCommand command;
  for (std::size_t cut = 0; cut < out.size(); ++cut)
    RC_ASSERT(*ReadCommand(out.text().substr(0, cut), command) == 0U);
  RC_ASSERT(*ReadCommand(out.text(), command) == out.size());
  RC_ASSERT(Words(command) == words);
}

TEST(Resp, ReadsInlineCommandsAsPeopleTypeThem) {
  RespCommand command;
  for (const std::string_view line :
       {"lpop orders 2\r\n", "  lpop \t orders  2 \n", "lpop \"orders\" '2'\n"}) {
    EXPECT_EQ(Must(ReadCommand(line, command)), line.size());
    EXPECT_EQ(Words(command), (std::vector<std::string>{"lpop", "orders", "2"}));
  }
}

TEST(Resp, RefusesMalformedAndEndlessFrames) {
  RespCommand command;
  for (const char* frame : {"*-1\r\n", "*1\r\n:1\r\n", "*1\r\n$1\r\nab\r\n", "*1\r\n$999999999\r\n",
                            "*99999999999999999999\r\n", "a \"b\n"}) {
    EXPECT_TRUE(Fails(ReadCommand(frame, command), ErrorCode::kInvalid)) << frame;
  }
  EXPECT_TRUE(Fails(ReadCommand("*33\r\n", command), ErrorCode::kTooLarge, "32 words"));
  EXPECT_EQ(Must(ReadCommand(std::string(kMaxFrameBytes - 1, 'a') + '\n', command)), kMaxFrameBytes);
  EXPECT_TRUE(
      Fails(ReadCommand(std::string(kMaxFrameBytes, 'a'), command), ErrorCode::kTooLarge, "16384 bytes"));
}

TEST(Resp, AnErrorStaysOneLine) {
  Buffer out;
  Writer(out).Error("NOSEQ", "a\r\n:1");
  EXPECT_EQ(out.text(), "-NOSEQ a  :1\r\n");
}

}  // namespace
}  // namespace idlease::resp
