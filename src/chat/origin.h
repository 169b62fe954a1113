// Who wrote each byte of a prompt.
#pragma once

#include <cstdint>

#include "oblivious/secret.h"

namespace sordino {

enum class Origin : uint8_t {
  kTemplate = 0,  // The template, or the server on its behalf. Only this may spell a control token.
  kPublic = 1,    // The client, in a part that it marked public.
  kUser = 2,
  kPrivate = 3,  // The client, in a part that it marked private.
};

struct RenderedChat {
  SecretText text;
  // An Origin for each byte. As kTemplate is zero, it also serves as Encoder::Encode's `literal`.
  SecretText origins;
};

// Gives an origin to some of the input. `bytes` points into one of the variables' strings.
struct OriginMark {
  SecretView bytes;
  Origin origin;
};

}  // namespace sordino
