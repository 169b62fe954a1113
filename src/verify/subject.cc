#include "verify/subject.h"

#include <nlohmann/json.hpp>

#include "base/files.h"

namespace sordino::verify {

Result<Subject> Subject::Load(const ModelSource& source) {
  Subject subject;
  SORDINO_ASSIGN(const auto path, source.Fetch("tokenizer.json"));
  SORDINO_ASSIGN(const nlohmann::json definition, ReadJsonFile(path));
  SORDINO_ASSIGN(subject.encoder, Encoder::Load(definition));
  SORDINO_ASSIGN(subject.detokenizer, Detokenizer::Load(definition));
  SORDINO_TRY(source.FetchOptional("tokenizer_config.json"));
  SORDINO_TRY(source.FetchOptional("chat_template.jinja"));
  SORDINO_ASSIGN(subject.chat_template, ChatTemplate::Load(source.folder()));
  return subject;
}

}  // namespace sordino::verify
