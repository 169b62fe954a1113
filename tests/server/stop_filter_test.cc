#include "server/stop_filter.h"

#include <gtest/gtest.h>

#include <random>

#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/taint.h"

namespace sordino {
namespace {

PaddedText Pad(std::string text) {
  const Secret<uint32_t> length = Classify(std::vector{static_cast<uint32_t>(text.size())})[0];
  text.resize(4);
  return {Classify(text), length};
}

// What a client should have by now, and whether the text has stopped.
std::pair<std::string, bool> Reference(const std::string& text,
                                       const std::vector<std::string>& stops, bool last) {
  size_t cut = std::string::npos;
  for (const std::string& stop : stops) cut = std::min(cut, text.find(stop));
  if (cut != std::string::npos) return {text.substr(0, cut), true};
  for (size_t i = 0; i < text.size() && !last; ++i) {
    for (const std::string& stop : stops) {
      if (stop.starts_with(text.substr(i))) return {text.substr(0, i), false};
    }
  }
  return {text, false};
}

TEST(StopFilter, AgreesWithAPlainSearch) {
  std::mt19937 random(1);
  const auto word = [&](size_t length) {
    std::string text(length, '\0');  // Zero is also the padding.
    for (char& c : text) c = static_cast<char>(random() % 3);
    return text;
  };
  int stopped_rounds = 0;
  for (int round = 0; round < 3000; ++round) {
    std::vector<std::string> stops(random() % 4);
    std::vector<SecretText> secrets;
    for (std::string& stop : stops) secrets.push_back(Classify(stop = word(1 + random() % 7)));
    StopFilter filter(secrets);
    std::string text, received;
    for (int left = 10; left-- > 0;) {
      const std::string piece = word(random() % 5);
      const StopFilter::Passed passed = filter.Push(Pad(piece), left == 0);
      received += PeekText(passed.text.bytes).substr(0, Peek(passed.text.length));
      ASSERT_EQ(std::pair(received, Peek(passed.stopped)),
                Reference(text += piece, stops, left == 0));
      if (Peek(passed.stopped)) {
        ++stopped_rounds;
        break;
      }
    }
  }
  EXPECT_NEAR(stopped_rounds, 1500, 600);
}

TEST(StopFilterTaint, NoBranchDependsOnTheTextOrTheStops) {
  ForEachCpuClass([] {
    StopFilter filter({Classify("HALT"), Classify("x")});
    for (const char* piece : {"goHA", "L", "T!"}) {
      StopFilter::Passed passed;
      EXPECT_EQ(CountLeaks([&] { passed = filter.Push(Pad(piece), false); }), 0);
      EXPECT_TRUE(IsTainted(passed.text.bytes));
      EXPECT_TRUE(IsTainted(std::span(&passed.stopped, 1)));
    }
  });

  // Control: an ordinary search.
  const SecretText secret = Classify("go HALT");
  const std::string text(reinterpret_cast<const char*>(secret.data()), secret.size());
  EXPECT_GT(CountLeaks([&] { EXPECT_TRUE(Reference(text, {"HALT"}, false).second); }), 0);
}

}  // namespace
}  // namespace sordino
