// A whole checkpoint, ready to run.
#pragma once

#include <memory>

#include "detect/bert/classifier.h"
#include "detect/bert/config.h"
#include "detect/bert/word_pieces.h"
#include "hub/hub.h"

namespace sordino::bert {

struct Model {
  // What is not supported is refused before the weights are fetched.
  static Result<Model> Load(const ModelSource& source, WeightFormat format,
                            std::unique_ptr<Device> device);

  Config config;
  WordPieces word_pieces;
  std::unique_ptr<Classifier> classifier;
};

}  // namespace sordino::bert
