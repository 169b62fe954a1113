// sordino_planted FOLDER REPORT: `sordino verify`, with a leak planted in each stage.
#include "base/files.h"
#include "verify/planted/plant.h"
#include "verify/report.h"

int main(int argc, char** argv) {
  using namespace sordino;
  Check(argc == 3);
  const verify::Subject subject = *verify::Subject::Load(*ModelSource::Open(argv[1]));
  const verify::Report report = verify::Verify(verify::PlantLeaks(verify::AllStages(subject)));
  Check(WriteFileAtomically(argv[2], report.ToJson(argv[1])).ok());
  return static_cast<int>(report.verdict());
}
