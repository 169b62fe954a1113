#include "cache/clean_room.h"

#include "oblivious/mask.h"

namespace sordino {

AttentionMap CleanRoom::NewMap(size_t keys, std::span<const Token> tokens) const {
  AttentionMap map{std::vector<Secret<float>>(keys), std::vector<Secret<float>>(keys)};
  for (size_t i = 1; i < keys; ++i) {
    ct::Mask is_foreign(i < preamble.size());
    if (i < tokens.size()) is_foreign |= ct::Equal(tokens[i], placeholder);
    map.is_foreign[i] = ct::Select(is_foreign, Secret(1.0F), Secret(0.0F));
    map.is_own[i] = Secret(1.0F) - map.is_foreign[i];
  }
  return map;
}

}  // namespace sordino
