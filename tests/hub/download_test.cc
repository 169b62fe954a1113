#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "hub/hub_fixture.h"

namespace sordino {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using enum MockHub::Fault;

class Download : public HubTest {
 protected:
  // Leaves the first 1000 bytes in the cache, and returns their file.
  fs::path CutOff() {
    hub.state()->faults = {kCutOff, kBusy, kBusy, kBusy, kBusy};
    EXPECT_THAT(Fetch(kWeights), HasSubstr("was cut off after 1.0 kB"));
    EXPECT_TRUE(hub.state()->faults.empty());
    EXPECT_TRUE(fs::is_empty(snapshot));
    hub.state()->requests.clear();
    fs::path partial = *fs::directory_iterator(cached / "blobs");
    EXPECT_EQ(partial.extension(), ".incomplete");
    return partial;
  }
};

TEST_F(Download, GoesOnAfterErrorsCutsAndStalls) {
  setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1", 1);
  hub.state()->faults = {kBusy, kBusy, kBusy, kCutOff, kBusy, kStall};
  EXPECT_EQ(Fetch(kWeights), weights);
  EXPECT_THAT(Ranges(), ElementsAre("", "", "", "", "bytes=1000-", "bytes=1000-", "bytes=2000-"));
}

TEST_F(Download, ResumesInALaterRun) {
  const fs::path partial = CutOff();
  EXPECT_THAT(Fetch(kWeights, {.offline = true}), HasSubstr("offline mode is on"));
  EXPECT_EQ(Fetch(kWeights), weights);
  EXPECT_THAT(Ranges(), ElementsAre("bytes=1000-"));
  EXPECT_FALSE(fs::exists(partial));
}

TEST_F(Download, CopesWithAServerThatIgnoresRanges) {
  CutOff();
  hub.state()->faults = {kIgnoreRange};
  EXPECT_EQ(Fetch(kWeights), weights);
  EXPECT_EQ(Ranges().size(), 1);
}

TEST_F(Download, StartsAfreshIfWhatWasLeftIsDamaged) {
  for (const std::string& left : {std::string("wrong"), weights + "too long"}) {
    fs::remove_all(cached);
    ASSERT_TRUE(WriteFileAtomically(CutOff(), left).ok());
    EXPECT_EQ(Fetch(kWeights), weights);
  }
}

TEST_F(Download, KeepsNothingOfAWrongFile) {
  hub.state()->faults = {kCorrupt};
  EXPECT_THAT(Fetch(kWeights), HasSubstr("does not match the hub's checksum"));
  hub.state()->false_size = "10";
  EXPECT_THAT(Fetch(kWeights), HasSubstr("sent more"));
  hub.state()->false_etag = "../outside";
  EXPECT_THAT(Fetch(kWeights), HasSubstr("gives no checksum"));
  EXPECT_TRUE(fs::is_empty(cached / "blobs"));
  EXPECT_TRUE(fs::is_empty(snapshot));
}

TEST_F(Download, DoesNotBeginWhatTheDiskCannotHold) {
  hub.state()->false_size = "9000000000000000000";
  EXPECT_THAT(Fetch(kWeights), HasSubstr("not enough disk space"));
  EXPECT_TRUE(Ranges().empty());
}

TEST_F(Download, ResumesAfterAFailedWrite) {
  rlimit before = {};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small = {.rlim_cur = 5000, .rlim_max = before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string outcome = Fetch(kWeights);
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  EXPECT_THAT(outcome, HasSubstr("File too large"));
  EXPECT_TRUE(fs::is_empty(snapshot));
  EXPECT_EQ(Fetch(kWeights), weights);
  EXPECT_THAT(Ranges(), ElementsAre("", "bytes=5000-"));
}

TEST_F(Download, ReplacesADeletedBlob) {
  ASSERT_EQ(Fetch(kWeights), weights);
  fs::remove_all(cached / "blobs");
  EXPECT_EQ(Fetch(kWeights), weights);
}

TEST_F(Download, HappensOnceForSeveralAtATime) {
  ASSERT_EQ(Fetch("config.json"), "hello\n");
  hub.state()->faults = {kCutOff};
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { EXPECT_EQ(Fetch(kWeights), weights); });
    }
  }
  EXPECT_THAT(Ranges(), ElementsAre("", "bytes=1000-"));
}

}  // namespace
}  // namespace sordino
