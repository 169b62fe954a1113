#include "detect/bert/model.h"

#include <utility>

#include "base/files.h"
#include "model/safetensors.h"

namespace sordino::bert {

Result<Model> Model::Load(const ModelSource& source, WeightFormat format,
                          std::unique_ptr<Device> device) {
  SORDINO_ASSIGN(Config config, FetchConfig(source));
  SORDINO_ASSIGN(const auto path, source.Fetch("vocab.txt"));
  SORDINO_ASSIGN(const std::string vocabulary, ReadFile(path));
  Result<WordPieces> pieces = WordPieces::Compile(vocabulary);
  if (!pieces.ok()) return Fail("vocab.txt: {}", pieces.error().message);
  if (pieces->size() > config.vocabulary_size) {
    return Fail("vocab.txt has {} lines, but config.json's \"vocab_size\" is {}", pieces->size(),
                config.vocabulary_size);
  }

  SORDINO_ASSIGN(const auto files, source.FetchWeights());
  SORDINO_ASSIGN(const auto weights, OpenSafetensors(files));
  SORDINO_ASSIGN(Parameters parameters, LoadParameters(config, *weights, format, *device));
  auto classifier = std::make_unique<Classifier>(config, std::move(device), std::move(parameters),
                                                 format, pieces->cls(), pieces->sep());
  return Model{std::move(config), *std::move(pieces), std::move(classifier)};
}

}  // namespace sordino::bert
