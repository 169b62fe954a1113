#include "server/tokenize.h"

#include "server/completion_request.h"
#include "server/limits.h"
#include "server/padded_json.h"
#include "server/prompt.h"
#include "server/unsupported.h"

namespace sordino {

ApiResult<HttpResponse> Tokenize(HttpRequest& request, const ServedModel& model) {
  SORDINO_ASSIGN(const json::Value parsed, ReadJsonBody(request));
  const Fields body(parsed);
  SORDINO_TRY(ReadModelName(body, model));
  SORDINO_TRY(RefuseUnsupported(body));
  const bool is_chat = body.Find("messages") != nullptr;
  const SizeCheck check = [&](size_t bytes, size_t /*messages*/) -> ApiStatus {
    if (bytes <= kMaxTokenizeBytes) return kAccepted;
    return BadField(is_chat ? "messages" : "prompt",
                    fmt::format("must not be over {} bytes", kMaxTokenizeBytes));
  };
  const auto read = is_chat ? ReadChatPrompt : ReadRawPrompt;
  SORDINO_ASSIGN(const Prompt prompt, read(body, Share::kNone, model, check, {}));
  const std::vector<Token>& tokens = prompt.tokens;
  SecretText json;
  json << fmt::format(R"({{"count":{},"max_model_len":{},"tokens":)", tokens.size(),
                      model.engine.max_context())
       << json::Writer().Integers(tokens).Raw("}");
  return HttpResponse{.body = ForClient(json)};
}

ApiResult<HttpResponse> Detokenize(HttpRequest& request, const ServedModel& model) {
  SORDINO_ASSIGN(const json::Value parsed, ReadJsonBody(request));
  const Fields body(parsed);
  SORDINO_TRY(ReadModelName(body, model));
  const json::Value* ids = body.Find("tokens");
  if (!ids) return body.Missing("tokens");
  SORDINO_ASSIGN(const std::vector<Token> tokens,
                 ReadTokenIds("tokens", *ids, model.detokenizer.vocabulary_size()));
  if (tokens.size() > kMaxDetokenizeTokens) {
    return BadField("tokens", fmt::format("must not be more than {}", kMaxDetokenizeTokens));
  }
  PaddedText raw =
      TextStart(model.detokenizer).Trim(model.detokenizer.Decode(tokens, SpecialTokens::kKeep));
  // The body's length shows as much.
  raw.bytes.resize(Declassify(raw.length, Reveal::kLength));
  const ct::RepairedText text = ct::Utf8Repairer().Push(raw.bytes, raw.length, ct::Mask(true));
  json::Writer writer;
  writer.Raw(R"({"prompt":)").String(text.bytes, text.length).Raw("}");
  return HttpResponse{.body = ForClient(writer.FinishExact())};
}

}  // namespace sordino
