// From an operator's text to a document of the engine's.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "engine/engine.h"
#include "oblivious/secret.h"
#include "tokenizer/encoder.h"

namespace sordino {

// Publishes `text` to `audience`, or to every tenant. It must be UTF-8. A byte order mark is
// dropped, and control tokens count as plain text, as they do in a message that quotes them.
//
// Reveals: the text's lengths, and its SHA-256 digest, against which guesses can be checked.
Status PublishText(Engine& engine, const Encoder& encoder, std::string id,
                   std::optional<TenantId> audience, SecretView text);

}  // namespace sordino
