// A BERT token classifier, such as dslim/bert-base-NER, on Sordino's own kernels.
#pragma once

#include <memory>

#include "detect/detector.h"
#include "hub/hub.h"
#include "model/device.h"

namespace sordino {

// Its labels PER, LOC, ORG and MISC become the types PERSON, LOCATION, ORGANIZATION and NRP.
//
// Reveals: also the number of word pieces.
Result<std::unique_ptr<Detector>> LoadNameModel(const ModelSource& source,
                                                std::unique_ptr<Device> device);

}  // namespace sordino
