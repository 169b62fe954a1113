// A BERT token classifier, such as dslim/bert-base-NER, on Sordino's own kernels.
#pragma once

#include <memory>

#include "detect/bert/model.h"
#include "detect/detector.h"
#include "hub/hub.h"
#include "model/device.h"

namespace sordino {

// Its labels PER, LOC, ORG and MISC become PERSON, LOCATION, ORGANIZATION and OTHER_NAME.
//
// Reveals: also the number of word pieces.
Result<std::unique_ptr<Detector>> LoadNameModel(const ModelSource& source,
                                                std::unique_ptr<Device> device);
std::unique_ptr<Detector> NewNameModel(bert::Model model);

}  // namespace sordino
